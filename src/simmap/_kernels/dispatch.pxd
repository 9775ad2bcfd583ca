# A source built per instruction set fills a struct of function pointers and exports it as
#     functions = PyCapsule_New(&table, NULL, NULL)
# Its callers keep `bind("family.source")` and read the struct through it on every call.
cdef const void** bind(str source) except NULL
