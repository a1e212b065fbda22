"""Floats, complex numbers, long integers and bits. Usage: arithmetic.py ROUNDS"""

import math
import sys


def pendulum(steps: int) -> float:
    angle, speed = 2.0, 0.0
    for step in range(steps):
        speed += (0.3 * math.cos(step / 150) - math.sin(angle) - 0.05 * speed) * 0.01
        angle += speed * 0.01
    return math.hypot(angle, speed)


def escaping_points(side: int) -> int:
    escaped = 0
    for cell in range(side * side):
        point = value = complex(3 * (cell % side) / side - 2, 2 * (cell // side) / side - 1)
        for _ in range(30):
            value = value * value + point
            if abs(value) > 2:
                escaped += 1
                break
    return escaped


def harmonic(terms: int) -> int:
    top, bottom = 0, 1
    for term in range(1, terms):
        top, bottom = top * term + bottom, bottom * term
        common = math.gcd(top, bottom)
        top, bottom = top // common, bottom // common
    return pow(top, 65537, bottom) % 1000003


def shuffled_bits(steps: int) -> int:
    state = 88172645463325252
    for _ in range(steps):
        state ^= (state << 13) & 0xFFFFFFFFFFFFFFFF
        state ^= state >> 7
    return state


if __name__ == "__main__":
    for extra in range(int(sys.argv[1])):
        print(f"{pendulum(40000 + extra):.6f}", escaping_points(70), harmonic(900 + extra))
        print(shuffled_bits(40000 + extra))
