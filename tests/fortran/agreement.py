"""Compares fortran/c.f90 with gridjit.h. Usage: agreement.py C_COMPILER GFORTRAN

The header says what there must be. gfortran writes the module's interfaces and types as C, and then
a program in each language prints the constants and the sizes.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODULE = ROOT / "fortran/c.f90"
STRUCTURE = re.compile(r"typedef struct (?:c_)?(\w+) \{(.*?)\}", re.DOTALL)
FUNCTION = re.compile(r"^([\w *]+?) ?(gridjit_\w+) ?\((.*?)\);", re.DOTALL | re.MULTILINE)


def run(*command, folder):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def declarations(text, separator):
    """The types and names in a list of members or of parameters."""
    for each in re.split(separator + r"(?![^()]*\))", text):
        if callback := re.search(r"\(\*(\w+)\)", each):
            yield "callback*", callback[1]
        elif each.strip() not in ("", "void"):
            yield re.fullmatch(r"(.*?)(\w+)", each.strip(), re.DOTALL).groups()


def base_of(spelling, enums):
    """A type without its stars, as gfortran would write it."""
    word = re.sub(r"\bconst\b|\bc_|\*", "", spelling).strip()
    if word in ("size_t", "int64_t", "uint64_t"):
        return "long"
    return "int" if word in enums else word


def lists_of(text):
    """Each function's result and parameters, and each structure's members."""
    found = {name: list(declarations(members, ";")) for name, members in STRUCTURE.findall(text)}
    for result, name, parameters in FUNCTION.findall(text):
        found[name + "()"] = [(result, "its result"), *declarations(parameters, ",")]
    return found


def spelt(declared):
    return "(" + ", ".join(f"{name}: {c.strip()}" for c, name in declared) + ")"


def constants_of(text):
    others = {"GRIDJIT_H", "GRIDJIT_VERSION", "GRIDJIT_VERSION_STRING"}
    return set(re.findall(r"\bGRIDJIT_\w+", text)) - others


def constant_differences(header, module):
    ours, theirs = constants_of(header), constants_of(module)
    yield from (f"add the constant {name}" for name in sorted(ours - theirs))
    yield from (f"remove {name}, which the header lacks" for name in sorted(theirs - ours))


def type_differences(header, prototypes):
    enums = re.findall(r"typedef enum (\w+)", header)
    ours, theirs = lists_of(header), lists_of(prototypes)
    for name in sorted(ours.keys() | theirs.keys()):
        if name not in ours:
            yield f"remove c_{name}, which the header lacks"
        elif name not in theirs:
            what = "an interface" if name.endswith(")") else "a bind(c) type"
            yield f"add {what} c_{name} with {spelt(ours[name])}"
        elif [n for _, n in ours[name]] != [n for _, n in theirs[name]]:
            yield f"{name} has {spelt(ours[name])} in C, but {spelt(theirs[name])} in Fortran"
        else:
            for (c, member), (fortran, _) in zip(ours[name], theirs[name], strict=True):
                # A c_ptr stands for any pointer.
                allowed = {base_of(c, enums), *(["void"] if "*" in c else [])}
                if ("*" in c) != ("*" in fortran) or base_of(fortran, enums) not in allowed:
                    yield f"{member} of {name} is {c.strip()} in C, but {fortran} in Fortran"


def attribute_differences(header, module):
    """What the prototypes hide: they have void* for a c_ptr, whether or not it is a value."""
    statements = module.replace("&\n", "")
    for _, name, parameters in FUNCTION.findall(header):
        body = re.search(rf" c_{name}\(.*?\n(.*?)\n *end ", statements, re.DOTALL)
        attributes = {
            dummy: before
            for before, dummies in re.findall(r"(.*) :: (.*)", body[1] if body else "")
            for dummy in re.findall(r"\w+", dummies)
        }
        for c, dummy in declarations(parameters, ","):
            own = attributes.get(dummy, "")
            if re.search(r"c_(fun)?ptr", own) and ("value" in own) != (c.count("*") == 1):
                yield f"{dummy} of {name}() is {c.strip()} in C, but {own.strip()} in Fortran"
            if "c_gridjit_" in own and "target" not in own:
                yield f"{dummy} of {name}() must be a target"
        if body and f'name="{name}"' not in body[0]:
            yield f"c_{name} is bound to another function"


def value_differences(header, compilers, folder):
    constants = sorted(constants_of(header))
    structures = [name for name, _ in STRUCTURE.findall(header)]
    in_c = [f'printf("{name} %d\\n", {name});' for name in constants]
    in_c += [f'printf("{name} %zu\\n", sizeof({name}));' for name in structures]
    in_fortran = [f"print '(a, 1x, i0)', '{name}', {name}" for name in constants]
    in_fortran += [f"print '(a, 1x, i0)', '{n}', storage_size(a_{n})/8" for n in structures]
    sources = {
        "values.c": [
            "#include <stdio.h>",
            "#include <gridjit/gridjit.h>",
            "int main(void) { puts(GRIDJIT_VERSION);",
            *in_c,
            "}",
        ],
        "values.f90": [
            "use gridjit_c",
            "implicit none",
            *(f"type(c_{name}) :: a_{name}" for name in structures),
            "print '(a)', GRIDJIT_VERSION_STRING",
            *in_fortran,
            "end",
        ],
    }
    printed = []
    for compiler, (name, lines) in zip(compilers, sources.items(), strict=True):
        (folder / name).write_text("\n".join(lines) + "\n")
        run(compiler, f"-I{ROOT}/include", name, "c.o", "-o", "values", folder=folder)
        printed.append(run("./values", folder=folder).splitlines())
    for c, fortran in zip(*printed, strict=True):
        if c != fortran:
            yield f"C has {c}, but Fortran has {fortran}"


def main():
    compilers = sys.argv[1:]
    text = (ROOT / "include/gridjit/gridjit.h").read_text()
    header = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prototypes = run(compilers[1], "-c", "-fc-prototypes", MODULE, folder=folder)
        differences = [
            *constant_differences(header, MODULE.read_text()),
            *type_differences(header, prototypes),
            *attribute_differences(header, MODULE.read_text()),
        ] or list(value_differences(header, compilers, folder))
    if differences:
        sys.exit("\n  ".join(["fortran/c.f90 differs from gridjit.h:", *differences]))
    print(len(FUNCTION.findall(header)), "functions agree, with their structures and constants")


if __name__ == "__main__":
    main()
