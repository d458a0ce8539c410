"""All that knows of Numba and LLVM: compiling, caching, and vector arithmetic."""
