"""Calls from one compiled entry to another by address.

A call by name makes numba copy the callee in and optimise it again, which for a sweep takes nearly
as long as compiling it did.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.extending import intrinsic


def address(function: Any, result: Any, *arguments: Any) -> int:
    """Where an entry's code is, for arguments of these types. This is slow, so keep the result."""
    signature = tuple(map(numba.typeof, arguments))
    function.compile(signature)
    compiled = function.overloads[signature]
    assert compiled.signature.return_type == result, "its caller expects another result"
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def caller(result: Any) -> Callable[..., Any]:
    """`call(address, arguments)`, for compiled code, of an entry that returns this numba type.

    Nothing checks that the tuple of arguments has the types that `address` was given.
    """

    def call(typing: Any, at: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            kinds, convention = list(arguments), context.call_conv
            kind = convention.get_function_type(result, kinds)
            function = builder.inttoptr(args[0], kind.as_pointer())
            values = [builder.extract_value(args[1], k) for k in range(len(kinds))]
            return convention.call_function(builder, function, result, kinds, values)[1]

        return result(types.int64, arguments), emit

    return intrinsic(call)
