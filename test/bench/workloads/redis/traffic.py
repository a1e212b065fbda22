"""Write the requests of each kind of work into the current folder.

No reply depends on the time, or on the order of a hash table, which Redis seeds at random.
"""

from collections.abc import Callable
from pathlib import Path
from random import Random

from client import END_OF_BATCH

BATCHES, DEPTH = 3000, 32

Request = list[object]

LIMITER = """
local seen = cjson.decode(redis.call('GET', KEYS[1]) or '[]')
table.insert(seen, tonumber(ARGV[1]))
table.sort(seen)
while #seen > 12 do table.remove(seen, 1) end
redis.call('SET', KEYS[1], cjson.encode(seen))
local words = 0
for word in string.gmatch(ARGV[2], '%a+') do words = words + #word:upper() end
return string.format('%d of %d', words, seen[#seen] - seen[1])
"""


def cache(random: Random, _: int) -> Request:
    key = int(20000 * random.random() ** 3)
    value = "v" * random.randint(10, 200)
    choices: list[Request] = [
        ["GET", f"page:{key}"],
        ["SET", f"page:{key}", value, "EX", 86400],
        ["MGET", *(f"page:{key + step}" for step in range(4))],
        ["INCR", f"hits:{key}"],
        ["HSET", f"user:{key}", f"field{random.randrange(8)}", value[:30]],
        ["HGET", f"user:{key}", f"field{random.randrange(8)}"],
        ["LPUSH", f"queue:{key % 10}", value[:20]],
        ["RPOP", f"queue:{key % 10}"],
        ["DEL", f"page:{key}"],
    ]
    return random.choices(choices, [40, 15, 5, 10, 8, 10, 5, 5, 2])[0]


def rankings(random: Random, _: int) -> Request:
    board, player = f"board:{random.randrange(4)}", f"player{random.randrange(5000)}"
    score = random.randrange(100000) / 8
    choices: list[Request] = [
        ["ZADD", board, score, player],
        ["ZINCRBY", board, score / 64, player],
        ["ZREVRANK", board, player],
        ["ZRANGE", board, score, "+inf", "BYSCORE", "LIMIT", 0, 5, "WITHSCORES"],
        ["ZCOUNT", board, score, score + 500],
        ["ZREM", board, player],
    ]
    return random.choice(choices)


def scripts(random: Random, _: int) -> Request:
    return ["EVAL", LIMITER, 1, f"rate:{random.randrange(300)}", random.randrange(9999), "a to z"]


def events(random: Random, number: int) -> Request:
    day, user = random.randrange(7), random.randrange(30000)
    choices: list[Request] = [
        ["XADD", "events", "MAXLEN", 2000, f"{number + 1}-0", "user", user, "day", day],
        ["XRANGE", "events", max(number - random.randrange(3000), 0), "+", "COUNT", 4],
        ["SETBIT", f"seen:{day}", user, 1],
        ["BITCOUNT", f"seen:{day}"],
        ["BITFIELD", "levels", "INCRBY", "u5", f"#{user}", 3],
        ["PFADD", f"visitors:{day}", user],
    ]
    return random.choice(choices)


def encoded(request: Request) -> bytes:
    words = [str(word).encode() for word in request]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


def write(name: str, kind: Callable[[Random, int], Request], seed: int) -> None:
    random = Random(seed)
    with Path(f"{name}.resp").open("wb") as file:
        file.write(encoded(["FLUSHALL"]))
        for number in range(BATCHES * DEPTH):
            file.write(encoded(kind(random, number)))
            if number % DEPTH == DEPTH - 1:
                file.write(END_OF_BATCH)


if __name__ == "__main__":
    write("training", cache, 1)
    for each in (cache, rankings, scripts, events):
        write(each.__name__, each, 2)
