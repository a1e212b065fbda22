"""Reads the page of `afdo report --html` in a Browser.

A place in the flame graph is a share of its width and a depth, where the frame "all" has 0.
"""

ROW_HEIGHT = 17


def frame(across, depth):
    """Return the arguments with which a Browser points or clicks there, above any label."""
    return "#flame canvas", across, depth * ROW_HEIGHT + 1


def detail(page, across, depth):
    page.point(*frame(across, depth))
    return page.text("#detail")


def colour(page, across, depth):
    """It reads a copy of the pixel, as Chromium logs a warning if one canvas is read often."""
    selector, _, down = frame(across, depth)
    pixel = page.value(
        f"""{{
          const canvas = document.querySelector("{selector}");
          const pen = new OffscreenCanvas(1, 1).getContext("2d");
          pen.drawImage(canvas, -Math.round({across} * canvas.width), -{down});
          Array.from(pen.getImageData(0, 0, 1, 1).data);
        }}"""
    )
    return "#" + bytes(pixel).hex().removesuffix("ff")


def shade(page, name):
    """Return a colour of the style sheet."""
    return page.value(f"getComputedStyle(document.body).getPropertyValue('--{name}')")


def column(page, number):
    return page.texts(f"tbody td:nth-child({number})")
