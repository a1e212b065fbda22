"""The handlers of a shop's web service, without the network. Usage: service.py SEED REQUESTS"""

import binascii
import io
import json
import logging
import re
import string
import sys
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from random import Random
from urllib.parse import parse_qs, urlencode, urlsplit

PAGE = string.Template("<h1>$title</h1><ul>$items</ul><p>$when</p>")
LOG = logging.getLogger("shop")


class NotFound(Exception):
    pass


@dataclass
class Line:
    item: str
    count: int
    price: float

    @property
    def total(self) -> float:
        return self.count * self.price


@dataclass
class Order:
    customer: str
    placed: str
    lines: list[Line] = field(default_factory=list)


class Shop:
    def __init__(self) -> None:
        self.orders: OrderedDict[int, Order] = OrderedDict()
        self.served: Counter[str] = Counter()
        self.now = datetime(2024, 1, 1)
        self.routes: list[tuple[re.Pattern[str], Callable[..., str]]] = [
            (re.compile(r"PUT /orders/(?P<number>\d+)$"), self.place),
            (re.compile(r"GET /orders/(?P<number>\d+)$"), self.show),
            (re.compile(r"GET /search$"), self.search),
        ]

    def place(self, number: str, body: str, **_: object) -> str:
        fields = json.loads(body)
        lines = [Line(**line) for line in fields["lines"]]
        self.orders[int(number)] = order = Order(fields["customer"], self.now.isoformat(), lines)
        if len(self.orders) > 60:
            self.orders.popitem(last=False)
        return json.dumps(asdict(order))

    def show(self, number: str, **_: object) -> str:
        if (order := self.orders.get(int(number))) is None:
            raise NotFound(number)
        items = "".join(f"<li>{line.item:>12}: {line.total:.2f}</li>" for line in order.lines)
        return PAGE.substitute(title=order.customer.title(), items=items, when=order.placed)

    def search(self, query: dict[str, list[str]], **_: object) -> str:
        found = (order for order in self.orders.values() if query["for"][0] in order.customer)
        totals = sorted((sum(line.total for line in o.lines), o.customer) for o in found)
        return json.dumps(totals[: int(query["limit"][0])])

    @contextmanager
    def handling(self, method: str, path: str) -> Iterator[None]:
        self.now += timedelta(seconds=7)
        yield
        self.served[method] += 1
        LOG.info("%s %s at %s", method, path, self.now)

    def respond(self, method: str, url: str, body: str) -> bytes:
        parts = urlsplit(url)
        with self.handling(method, parts.path):
            try:
                for pattern, handler in self.routes:
                    if match := pattern.match(f"{method} {parts.path}"):
                        query = parse_qs(parts.query)
                        return handler(body=body, query=query, **match.groupdict()).encode()
                raise NotFound(parts.path)
            except NotFound as missing:
                return b"404 %s" % str(missing).encode()


def request(random: Random, words: list[str]) -> tuple[str, str, str]:
    kind, number = random.random(), random.randrange(80)
    if kind < 0.3:
        lines = [
            {"item": item, "count": random.randint(1, 9), "price": random.randrange(9999) / 100}
            for item in random.sample(words, random.randint(1, 4))
        ]
        order = {"customer": " ".join(random.sample(words, 2)), "lines": lines}
        return "PUT", f"/orders/{number}", json.dumps(order)
    if kind < 0.8:
        return "GET", f"/orders/{number}?theme=dark", ""
    return "GET", "/search?" + urlencode({"for": random.choice(words)[:2], "limit": 5}), ""


def main() -> None:
    random, shop, log, check = Random(int(sys.argv[1])), Shop(), io.StringIO(), 0
    logging.basicConfig(stream=log, level=logging.INFO, format="%(levelname)s %(message)s")
    words = ["".join(random.choices("etaoinshrdlu", k=random.randint(3, 9))) for _ in range(200)]
    for _ in range(int(sys.argv[2])):
        check = binascii.crc32(shop.respond(*request(random, words)), check)
    print(check, len(log.getvalue()), shop.served)


if __name__ == "__main__":
    main()
