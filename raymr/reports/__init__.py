"""Self-contained HTML pages. Users' text in them is escaped."""

import math

from raymr.base.units import format_size


def render(template: str, **values: object) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"size": format_size, "number": format_number, "time": format_time}
    return environment.get_template(template).render(values)


def format_number(value: object) -> str:
    return f"{value:,}" if type(value) is int else str(value)


def format_time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.0f} ms"


def ticks(top: float) -> list[float]:
    """About five round numbers from 0 to `top` or just past it."""
    top = top or 1
    unit = 10 ** math.floor(math.log10(top / 5))
    step = next(size * unit for size in (1, 2, 5, 10) if size * unit * 5 >= top)
    return [round(n * step, 9) for n in range(math.ceil(top / step) + 1)]
