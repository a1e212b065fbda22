"""Draw the image inputs into the current folder, and encode them as real files are, with Pillow."""

# mypy: disable-error-code=import

from random import Random
from typing import Any

from PIL import Image, ImageDraw, ImageFilter

RANDOM = Random(1)


def colour() -> tuple[int, ...]:
    return tuple(RANDOM.randbytes(3))


def noise(size: tuple[int, int], grain: int) -> Any:
    width, height = size[0] // grain, size[1] // grain
    coarse = Image.frombytes("RGB", (width, height), RANDOM.randbytes(3 * width * height))
    return coarse.resize(size, Image.BICUBIC)


def clouds(size: tuple[int, int]) -> Any:
    """Like a landscape photograph: detail at every scale, and no edges."""
    picture = noise(size, 128)
    for grain in (32, 8, 2):
        picture = Image.blend(picture, noise(size, grain), 0.1 + grain / 200)
    return picture


def chart(size: tuple[int, int]) -> Any:
    """Like a screenshot: flat colours, thin lines and text."""
    picture = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(picture)
    for x in range(0, size[0], 24):
        pen.rectangle([x, RANDOM.randrange(size[1]), x + 18, size[1]], colour())
    for y in range(0, size[1], 16):
        pen.text((RANDOM.randrange(size[0]), y), RANDOM.randbytes(20).hex(" ", 3), "black")
    for _ in range(6):
        pen.line([(x, RANDOM.randrange(size[1])) for x in range(0, size[0], 60)], colour(), 2)
    return picture


def pebbles(size: tuple[int, int]) -> Any:
    """Like a close-up: soft-edged shapes, with a little sensor noise."""
    picture = Image.linear_gradient("L").resize(size).convert("RGB")
    pen = ImageDraw.Draw(picture)
    for _ in range(400):
        x, y = RANDOM.randrange(size[0]), RANDOM.randrange(size[1])
        pen.ellipse([x, y, x + RANDOM.randint(8, 90), y + RANDOM.randint(8, 60)], colour(), "black")
    return Image.blend(picture.filter(ImageFilter.GaussianBlur(1)), noise(size, 1), 0.02)


def main() -> None:
    for draw, size, quality in [
        (clouds, (1024, 768), 90),
        (chart, (1280, 720), 75),
        (pebbles, (900, 700), 85),
    ]:
        picture, name = draw(size), draw.__name__
        picture.save(f"{name}.png")
        picture.save(f"{name}.jpg", quality=quality)
        picture.save(f"{name}-progressive.jpg", quality=quality, progressive=True)
        picture.save(f"{name}.gif")


if __name__ == "__main__":
    main()
