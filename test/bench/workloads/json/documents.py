"""Write the JSON inputs into the current folder. No two have a schema in common."""

import json
from pathlib import Path
from random import Random

RANDOM = Random(1)


def words(count: int, letters: str = "etaoinshrdlucmfw") -> str:
    return " ".join("".join(RANDOM.choices(letters, k=RANDOM.randint(2, 9))) for _ in range(count))


def price() -> float:
    return RANDOM.randint(1, 9999) / 100


def invoice(number: int) -> object:
    return {
        "number": number,
        "paid": RANDOM.random() < 0.8,
        "customer": {"name": words(2), "street": words(3), "phone": None},
        "lines": [
            {"item": words(2), "count": RANDOM.randint(1, 20), "price": price()}
            for _ in range(RANDOM.randint(1, 6))
        ],
    }


def parcel(number: int) -> object:
    corners = [
        [round(RANDOM.uniform(-180, 180), 6), round(RANDOM.uniform(-90, 90), 6)]
        for _ in range(RANDOM.randint(3, 12))
    ]
    return {"id": f"parcel-{number}", "geometry": {"type": "Polygon", "coordinates": [corners]}}


def thread(depth: int = 0) -> object:
    text = [words(RANDOM.randint(3, 20), 'etaoinshrdlucmfwetaoinshrdlué"') for _ in range(2)]
    return {
        "author": words(1),
        "posted": 1_700_000_000 + RANDOM.randrange(10**7),
        "text": "\n".join(text),
        "replies": [thread(depth + 1) for _ in range(RANDOM.randint(0, 3 - depth))],
    }


def release(number: int) -> object:
    def version() -> str:
        return ".".join(str(RANDOM.randrange(20)) for _ in range(3))

    return {
        "package": f"{words(1)}-{number}",
        "version": version(),
        "description": words(RANDOM.randint(4, 25)),
        "maintainers": [words(2, "abcdeiklmnorstuøł") for _ in range(RANDOM.randint(1, 3))],
        "dependencies": {words(1): "^" + version() for _ in range(RANDOM.randint(0, 8))},
        "weekly_downloads": [RANDOM.randrange(10 ** RANDOM.randint(1, 6)) for _ in range(8)],
        "scores": {name: round(RANDOM.random(), 4) for name in ("quality", "popularity")},
        "deprecated": RANDOM.random() < 0.1,
    }


def write(name: str, records: list[object], indent: int | None = None) -> None:
    Path(name).write_text(json.dumps(records, indent=indent, ensure_ascii=False), encoding="utf-8")


def main() -> None:
    write("invoices.json", [invoice(number) for number in range(1500)], indent=2)
    write("parcels.json", [parcel(number) for number in range(1000)])
    write("threads.json", [thread() for _ in range(300)])
    write("releases.json", [release(number) for number in range(1500)], indent=1)


if __name__ == "__main__":
    main()
