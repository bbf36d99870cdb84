"""Times each special function against scipy.special, on random arguments."""

import functools
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import gridjit as gj

from . import harness
from .harness import Contender
from .report import figure

# x is from 0 to 30. For the functions that end at 1, u is x/30. z is x + iy, and w is z/5.
FORMULAS = """
    expit(x) erf(x) erfc(x) erfcx(x) erfinv(u) dawsn(x) wofz(z) voigt_profile(x,1.5,0.5) erf(w)
    erfc(w) gamma(x) gamma(z) gammaln(x) digamma(x) polygamma(1,x) factorial(x) binom(x,2.5)
    binom(x,5) beta(x,y) gammainc(2.5,x) gammaincc(2.5,x) expi(x) exp1(x) lambertw(x) ellipk(u)
    ellipe(u) j0(x) j1(x) y0(x) y1(x) jn(5,x) jv(2.5,x) jv(0.3,x) yv(2.3,x) iv(2.3,x) kv(2.3,x)
    i0(x) i1(x) k0(x) k1(x) spherical_jn(5,x) spherical_yn(5,x) airyai(x) airybi(x)
    eval_hermite(10,x) eval_genlaguerre(10,1.5,x) eval_legendre(10,u) eval_chebyt(10,u)
    lpmv(2,10,u) sph_harm_y(10,2,u,x)
"""


def _scipy_forms() -> dict[str, Callable[..., Any]]:
    """Each takes an `out`, and writes there if SciPy can."""
    from scipy import special

    def without_out(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments, out: function(*arguments)

    forms = {name: getattr(special, name) for name in special.__all__}
    for name in (
        "factorial",
        "lambertw",
        "polygamma",
        "spherical_jn",
        "spherical_yn",
        "sph_harm_y",
    ):
        forms[name] = without_out(forms[name])
    # SciPy has the Airy functions only together.
    forms["airyai"] = without_out(lambda x: special.airy(x)[0])
    forms["airybi"] = without_out(lambda x: special.airy(x)[2])
    return forms


def compare(device: str, size: int, rounds: int) -> Iterator[str]:
    count = round(3e6 * (min(size, 384) / 384) ** 3)
    x, y = np.random.default_rng(0).uniform(0, 30, (2, count))
    host = {"x": x, "y": y, "u": x / 30, "z": x + 1j * y, "w": (x + 1j * y) / 5}
    arrays = {name: gj.to_device(array, device) for name, array in host.items()}
    forms = _scipy_forms()
    ratios = []
    yield f"| function, on {count:,} points | ns a point | SciPy |"
    yield "| --- | --: | --: |"
    for formula in FORMULAS.split():
        name, rest = formula.split("(", 1)
        given = [
            host[word] if word in host else float(word) if "." in word else int(word)
            for word in rest[:-1].split(",")
        ]
        spelled = formula.replace(",", ", ")
        out = gj.eval(spelled, None, arrays, device=device)
        ours = gj.to_device(out, "cpu")
        peer = functools.partial(forms[name], *given, out=np.empty_like(ours))
        theirs = peer()
        if not np.allclose(ours, theirs, rtol=1e-9, atol=1e-12 * np.median(abs(theirs))):
            raise SystemExit(f"gridjit and SciPy disagree on {formula}")
        own = functools.partial(gj.eval, spelled, None, arrays, device=device, out=out)
        seconds = harness.medians(
            [Contender("gridjit", own), Contender("SciPy", peer)], rounds, harness.host_seconds
        )
        ratios.append(seconds["SciPy"] / seconds["gridjit"])
        yield f"| `{spelled}` | {figure(1e9 * seconds['gridjit'] / count)} | {figure(ratios[-1])} |"
    yield (
        f"\nspecial functions: the least is {min(ratios):.2f} (target 3), "
        f"and the geometric mean {statistics.geometric_mean(ratios):.2f} (target 5)"
    )
