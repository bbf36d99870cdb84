# rattler-build reads this beside recipe.yaml. Its option --variant, as in python=3.13, overrides a line.
python: ["3.12"]
llvm: [">=19,<23"]
c_compiler_version: ["14"]
cxx_compiler_version: ["14"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
