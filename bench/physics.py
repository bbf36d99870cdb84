"""Twenty expressions of the kinds that physicists derive in SymPy and then lambdify."""

from typing import Any, NamedTuple

import sympy as sp


class Expression(NamedTuple):
    """`expression` may be a list or a matrix. `ranges` has the bounds of each symbol's values."""

    name: str
    symbols: tuple[Any, ...]
    expression: Any
    ranges: tuple[tuple[float, float], ...]


def _of(name: str, expression: Any, *ranges: tuple[Any, float, float]) -> Expression:
    symbols = tuple(symbol for symbol, _, _ in ranges)
    return Expression(name, symbols, expression, tuple((low, high) for _, low, high in ranges))


x, y, z, t, theta, phi, u, v = sp.symbols("x y z t theta phi u v", real=True)
r, T, E, wavelength, omega = sp.symbols("r T E lambda omega", positive=True)
_BOX = (x, -3, 3), (y, -3, 3), (z, 0.5, 3)
_POLAR = theta, 0.05, 3.1
_AZIMUTH = phi, 0, 6.28


def _planck() -> Any:
    h, c, k = 6.62607015e-34, 299792458, 1.380649e-23
    return 2 * h * c**2 / wavelength**5 / (sp.exp(h * c / (wavelength * k * T)) - 1)


def _maxwell() -> Any:
    return 4 * sp.pi * v**2 * (2 * sp.pi * T) ** sp.Rational(-3, 2) * sp.exp(-(v**2) / (2 * T))


def _klein_nishina() -> Any:
    ratio = 1 / (1 + E * (1 - sp.cos(theta)))
    return ratio**2 * (ratio + 1 / ratio - sp.sin(theta) ** 2) / 2


def _bethe() -> Any:
    factor = 1 + E / 938.272
    speed2 = 1 - 1 / factor**2
    return 0.1704 / speed2 * (sp.log(1.022 * speed2 * factor**2 / 75e-6) - speed2)


def _fresnel() -> Any:
    index = sp.Rational(3, 2)
    inside, outside = sp.sqrt(1 - (sp.sin(theta) / index) ** 2), sp.cos(theta)
    return [
        ((outside - index * inside) / (outside + index * inside)) ** 2,
        ((inside - index * outside) / (inside + index * outside)) ** 2,
    ]


def _gaussian_beam() -> Any:
    width2 = 1 + z**2
    phase = 20 * z + (x**2 + y**2) * z / width2 - sp.atan(z)
    return sp.exp(-(x**2 + y**2) / width2) / sp.sqrt(width2) * sp.cos(phase)


def _dipole_field() -> Any:
    potential = z / (x**2 + y**2 + z**2) ** sp.Rational(3, 2)
    return [-potential.diff(each) for each in (x, y, z)]


def _disc_force() -> Any:
    """Miyamoto and Nagai's model of a galaxy."""
    potential = -1 / sp.sqrt(x**2 + y**2 + (3 + sp.sqrt(z**2 + 0.0784)) ** 2)
    return [-potential.diff(each) for each in (x, y, z)]


def _hydrogen_density() -> Any:
    """The state n = 4, l = 2, m = 0."""
    radial = sp.exp(-r / 4) * (r / 2) ** 2 * sp.assoc_laguerre(1, 5, r / 2) / (96 * sp.sqrt(5))
    return (radial * sp.sqrt(5 / (4 * sp.pi)) * sp.legendre(2, sp.cos(theta))) ** 2


def _double_pendulum() -> Any:
    gap, g = theta - phi, 9.81
    inertia = 3 - sp.cos(2 * gap)
    upper = -3 * g * sp.sin(theta) - g * sp.sin(theta - 2 * phi)
    upper -= 2 * sp.sin(gap) * (v**2 + u**2 * sp.cos(gap))
    lower = 2 * sp.sin(gap) * (2 * u**2 + 2 * g * sp.cos(theta) + v**2 * sp.cos(gap))
    return [upper / inertia, lower / inertia]


def _kerr_curvature() -> Any:
    """Kretschmann's scalar."""
    spin = 0.9 * sp.cos(theta)
    sigma = r**2 + spin**2
    return 48 * (r**2 - spin**2) * (sigma**2 - 16 * r**2 * spin**2) / sigma**6


def _spherical_jacobian() -> Any:
    across = r * sp.sin(theta)
    position = sp.Matrix([across * sp.cos(phi), across * sp.sin(phi), r * sp.cos(theta)])
    return position.jacobian([r, theta, phi])


def _spline_kernel() -> Any:
    """The cubic one of smoothed-particle hydrodynamics."""
    inner = 1 - 3 * r**2 / 2 + 3 * r**3 / 4
    return sp.Piecewise((inner, r < 1), ((2 - r) ** 3 / 4, r < 2), (0, True)) / sp.pi


def _heated_wall() -> Any:
    """The temperature behind a wall with a constant flux."""
    depth = x / (2 * sp.sqrt(t))
    return 2 * sp.sqrt(t / sp.pi) * sp.exp(-(depth**2)) - x * sp.erfc(depth)


EXPRESSIONS: list[Expression] = [
    _of("Planck's law", _planck(), (wavelength, 2e-7, 5e-6), (T, 1000, 8000)),
    _of("Maxwell's speeds", _maxwell(), (v, 0, 5), (T, 0.5, 3)),
    _of("Fermi gas", sp.sqrt(E) / (sp.exp((E - 5) / T) + 1), (E, 0, 10), (T, 0.1, 2)),
    _of("Lennard-Jones force", -(4 * (r**-12 - r**-6)).diff(r), (r, 0.9, 3)),
    _of("Morse potential", 4.7 * (1 - sp.exp(-1.9 * (r - 0.74))) ** 2, (r, 0.4, 4)),
    _of("Yukawa force", -(sp.exp(-r / 1.4) / (4 * sp.pi * r)).diff(r), (r, 0.1, 8)),
    _of(
        "damped oscillator",
        sp.exp(-t / 5) * sp.cos(sp.sqrt(omega**2 - sp.Rational(1, 25)) * t + phi),
        (t, 0, 20),
        (omega, 1, 5),
        _AZIMUTH,
    ),
    _of("Breit-Wigner", 1 / ((E**2 - 91.19**2) ** 2 + (91.19 * 2.495) ** 2), (E, 60, 120)),
    _of("Klein-Nishina", _klein_nishina(), (E, 0.01, 20), _POLAR),
    _of("Bethe's stopping power", _bethe(), (E, 5, 5000)),
    _of("Fresnel's reflectances", _fresnel(), (theta, 0, 1.5)),
    _of("Gaussian beam", _gaussian_beam(), *_BOX),
    _of("dipole field", _dipole_field(), *_BOX),
    _of("galactic disc", _disc_force(), *_BOX),
    _of("hydrogen orbital", _hydrogen_density(), (r, 0, 40), _POLAR),
    _of("double pendulum", _double_pendulum(), _POLAR, _AZIMUTH, (u, -3, 3), (v, -3, 3)),
    _of("Kerr curvature", _kerr_curvature(), (r, 1.5, 10), _POLAR),
    _of("spherical Jacobian", _spherical_jacobian(), (r, 0.1, 5), _POLAR, _AZIMUTH),
    _of("spline kernel", _spline_kernel(), (r, 0, 2.5)),
    _of("heated wall", _heated_wall(), (x, 0, 2), (t, 0.1, 5)),
]
