# Runs the example, and then gridjit's LLVM, exceptions and threads in turn with Julia's own.
include("../examples/julia/stencil.jl")

made = Ref{Handle}()
check(ccall((:gridjit_engine_create, lib), Cint, (Ptr{Cvoid}, Ref{Handle}), C_NULL, made))
const engine = made[]

# Each round compiles a new formula in both languages. Only the call refers to the input.
Threads.@threads for n in 1:8
    in_julia = Core.eval(Main, :(x -> sin($n * x) + x^$n))
    x = range(0, 1, 300_000)
    got = evaluate!(zeros(length(x)), engine, "sin($n*x) + x^$n"; x=collect(x))
    maximum(abs.(got .- Base.invokelatest(map, in_julia, x))) < 1e-14 || error("round $n is wrong")
    message = try
        evaluate!(got, engine, "unknown$n + 1")
        "no error"
    catch failure
        failure.msg
    end
    occursin("unknown$n", message) || error("round $n has the message: $message")
    GC.gc()
end
free(engine)
any(contains("libLLVM"), eachline("/proc/self/maps")) || error("Julia's LLVM is not in the process")
println("Julia $VERSION, with LLVM $(Base.libllvm_version), ran beside gridjit")
