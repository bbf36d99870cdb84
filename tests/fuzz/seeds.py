"""Writes the fuzzers' first inputs, and their dictionaries, into a folder."""

import json
import pathlib
import re
import subprocess
import sys

import numpy as np

folder, program = pathlib.Path(sys.argv[1]), sys.argv[2]
cases = pathlib.Path(__file__).parents[1] / "cases" / "formulas.jsonl"
formulas = [json.loads(line)["formula"] for line in cases.read_text().splitlines()] + [
    "v[i,j] = u[i,wrap(j+1)] + sum(u[i,k]*t[k] for k); v[i,j] += x[i]*u[i,t[j] % 3]",
    "f(s) = s^2; z = b; repeat a while abs(z) < 9 { z = f(z) + rand(); repeat 2 { z = z*[x, y] } }",
    "g = grad(interp(x, t, t)*gamma(y)); laplacian(norm(g)) + diff(max(a*u), a)",
    "s = x; repeat 3 { s = sum(s*t[clamp(n)] for n in range(20)) }; integrate(diff(s, x) for y)",
    "w[i,:] = u[i,:]*randn(); argmin(w[i,j] for i, j)",
    "mean(u[i,j]*x for i, j if u[i,j] in x and t[j] > a) + max(t[p] for p if t[p] in y)",
    "t[wrap(t[p] + 1)] += a; t[clamp(2*p)] -= t[p]; c[j] = cumsum(t[j] for j if j > 0)",
    "s = 0; repeat 3 while max(u) < 9 { v[i,j] = u[i,wrap(j+1)]; u[i,j] += s*v[i,j]; s = s + a }",
]
for name in ("formula", "data"):
    (folder / name).mkdir(parents=True, exist_ok=True)
for number, formula in enumerate(formulas):
    (folder / "formula" / f"seed{number}").write_text(formula)
for number, dtype in enumerate(["?", "i1", ">u2", "<i8", "f2", ">f4", "f8", ">c16"]):
    with (folder / "data" / f"seed{number}").open("wb") as file:
        array = np.ones((2, 3, 1)[: number % 4], dtype, order="CF"[number % 2])
        np.lib.format.write_array(file, array, version=(1 + number % 3, 0))
np.savez(folder / "data" / "stored", x=np.ones(2))
np.savez_compressed(folder / "data" / "deflated", x=np.ones(2))
tables = [
    'Title\nid,x,y\n,s,m\n"a, b",1.5,"1,234"\nc,,-2e3\n\nEnd\n',
    "sep=;\r\nx;y;\r\n1.234,5;18446744073709551615;\r\n;;\r\n0,5;2;\r\n",
    "# x (s)  y\n0.5D+00\tnan # note\n1 -inf\n",
]
for number, table in enumerate(tables):
    (folder / "data" / f"table{number}").write_text(table, "utf-16" if number == 1 else "utf-8")

listing = subprocess.check_output([program, "functions"], text=True)
words = {
    "formula": [
        *re.findall(r"\b\w+\(", listing),
        "repeat ",
        " while ",
        " for i",
        " in range(",
        " if ",
        " in x",
        " += ",
        "coords",
    ],
    "data": [
        "'descr':",
        "'shape':(",
        "'fortran_order':",
        "True",
        "9223372036854775807",
        "0,",
        "sep=",
        "#N/A",
        "1,234",
        "--",
    ],
}
for name, tokens in words.items():
    (folder / f"{name}.dict").write_text("".join(f'"{token}"\n' for token in tokens))
