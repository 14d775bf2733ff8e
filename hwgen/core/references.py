"""Named tuples of arrays that compiled functions hand to each other by address.

Numba passes a tuple field by field, and an array as seven or more words. A call with a few such records then copies
hundreds of words, which costs more than a short function's work, and takes most of the time to compile.
"""

import hashlib
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, lower_getattr_generic, models, register_model


class Reference(types.Type):
    """The address of a named tuple. Its fields are read by name, as the tuple's are."""

    def __init__(self, record: Any) -> None:
        self.record = record
        super().__init__(f"Reference({record})")

    @property
    def key(self) -> Any:
        return self.record

    @property
    def mangling_args(self) -> tuple[str, tuple[int]]:
        """Numba would spell out every field in each function's symbol."""
        return self.record.instance_class.__name__, (int.from_bytes(hashlib.sha256(self.name.encode()).digest()[:6]),)


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.record).get_value_type().as_pointer())


def _passed_as(kind: Any) -> Any:
    """A record that holds arrays goes by address, and anything else as it is."""
    if isinstance(kind, types.BaseNamedTuple) and any(isinstance(field, types.Array) for field in kind):
        return Reference(kind)
    return kind


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        fields = reference.record.fields
        return _passed_as(reference.record[fields.index(name)]) if name in fields else None


def _load_constant(builder: Any, address: Any) -> Any:
    """Word by word, each marked as never changing, so that LLVM can move it out of a loop that stores to arrays."""
    kind = address.type.pointee
    if not isinstance(kind, ir.Aggregate):
        word = builder.load(address)
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word
    whole = ir.Constant(kind, ir.Undefined)
    for place in range(len(kind.elements)):
        part = _load_constant(builder, cgutils.gep_inbounds(builder, address, 0, place))
        whole = builder.insert_value(whole, part, place)
    return whole


@lower_getattr_generic(Reference)
def _field(context: Any, builder: Any, reference: Reference, address: Any, name: str) -> Any:
    place = reference.record.fields.index(name)
    field = cgutils.gep_inbounds(builder, address, 0, place)
    return field if isinstance(_passed_as(reference.record[place]), Reference) else _load_constant(builder, field)


@intrinsic
def by_reference(_: Any, arguments: Any) -> Any:
    """A tuple in which each record of arrays is replaced by its address. That is valid until the caller returns."""
    result = types.BaseTuple.from_types([_passed_as(kind) for kind in arguments])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        passed = cgutils.unpack_tuple(builder, values[0])
        for place, kind in enumerate(result):
            if isinstance(kind, Reference):
                address = cgutils.alloca_once_value(builder, passed[place])
                # The address comes out of an empty instruction, so that no load can be moved before the store.
                barrier = ir.FunctionType(address.type, [address.type])
                passed[place] = builder.asm(barrier, "", "=r,0,~{memory}", [address], side_effect=True)
        return context.make_tuple(builder, result, passed)

    return result(arguments), emit
