# From Julia, through the C interface: takes a Laplacian, and calls a function of one point.
# Subscripts in a formula are in Julia's order, but count from 0.
# The loader must find libgridjit.so, as through LD_LIBRARY_PATH.
const lib = "libgridjit.so.0.2"
const Handle = Ptr{Cvoid}
const GRIDJIT_FLOAT64 = 10

struct View  # gridjit_view
    data::Ptr{Cvoid}
    dtype::Cint
    rank::Cint
    shape::Ptr{Int64}
    order::Cint
    byte_strides::Ptr{Int64}
    device::Ptr{Cchar}
    struct_size::Csize_t
end

struct FunctionCode  # The start of gridjit_function_code
    parameter_count::Csize_t
    result_count::Csize_t
    of_arrays::Ptr{Cvoid}
    of_scalars::Ptr{Cvoid}
end

# The message belongs to the thread, and no task moves to another between two ccalls.
check(status) = status == 0 || error(unsafe_string(ccall((:gridjit_error_message, lib), Cstring, ())))
free(handle) = ccall((:gridjit_free, lib), Cvoid, (Handle,), handle)

# Calls f with a view of `a`. Julia's strides say that columns are contiguous, and serve its views too.
function with_view(f, a::StridedArray{Float64})
    shape = Int64[size(a)...]
    steps = Int64[strides(a)...] .* sizeof(Float64)
    GC.@preserve shape steps f(View(pointer(a), GRIDJIT_FLOAT64, ndims(a), pointer(shape), 0, pointer(steps), C_NULL,
                                    sizeof(View)))
end

set_input(arguments, name, x::Real) =
    ccall((:gridjit_set_scalar, lib), Cint, (Handle, Cstring, Cdouble), arguments, name, x)
set_input(arguments, name, a::StridedArray{Float64}) = with_view(a) do described
    ccall((:gridjit_set_array, lib), Cint, (Handle, Cstring, Ref{View}), arguments, name, described)
end

function evaluate!(out, engine, formula; inputs...)
    made = Ref{Handle}()
    check(ccall((:gridjit_arguments_create, lib), Cint, (Ref{Handle},), made))
    arguments = made[]
    # The arguments keep only addresses, so the arrays must live until gridjit_eval has returned.
    GC.@preserve out inputs try
        for (name, value) in inputs
            check(set_input(arguments, name, value))
        end
        with_view(out) do described
            check(ccall((:gridjit_set_out, lib), Cint, (Handle, Ptr{Cchar}, Ref{View}), arguments, C_NULL, described))
        end
        check(ccall((:gridjit_eval, lib), Cint, (Handle, Cstring, Handle, Ptr{Handle}),
                    engine, formula, arguments, C_NULL))
    finally
        free(arguments)
    end
    return out
end

function main()
    engine, f = Ref{Handle}(), Ref{Handle}()
    check(ccall((:gridjit_engine_create, lib), Cint, (Ptr{Cvoid}, Ref{Handle}), C_NULL, engine))

    u = Float64[x^2 + y^3 for x in 1:6, y in 1:4]
    v = evaluate!(zeros(6, 4), engine[], "v[i,j] = (u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1] - 4*u[i,j])/h^2"; u, h=1)
    display(v)
    v[2:5, 2:3] == repeat([14 20], 4) && sum(v) == 136 || error("the Laplacian is wrong")
    evaluate!(view(v, 1, :), engine[], "-row"; row=view(u, 2, 4:-1:1))
    v[1, :] == -reverse(u[2, :]) || error("the row is wrong")

    check(ccall((:gridjit_function_create, lib), Cint, (Handle, Cstring, Csize_t, Ptr{Cstring}, Handle, Ref{Handle}),
                engine[], "x^2 + y^3", 2, ["x", "y"], C_NULL, f))
    code = unsafe_load(ccall((:gridjit_function_get_code, lib), Ptr{FunctionCode}, (Handle,), f[]))
    ccall(code.of_scalars, Cdouble, (Cdouble, Cdouble), 5, 2) == u[5, 2] || error("the function is wrong")

    free(f[])
    free(engine[])
end

main()
