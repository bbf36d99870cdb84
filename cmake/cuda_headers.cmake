# The tests and the GPU benchmark need NVIDIA's headers, from a toolkit or from its wheels.
find_path(GRIDJIT_CUDA_INCLUDE_DIR nvrtc.h REQUIRED
          HINTS ${GRIDJIT_CUDA_ROOT} ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda /opt/cuda
          PATH_SUFFIXES include)
add_library(cuda-headers INTERFACE)
target_include_directories(cuda-headers SYSTEM INTERFACE ${GRIDJIT_CUDA_INCLUDE_DIR})
