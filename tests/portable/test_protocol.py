"""The two readers of bytes that come from elsewhere: cards and the child's messages."""

import gc
import io
import json
import weakref
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from cln_superres.cln_plugin.core.block import Block
from cln_superres.cln_plugin.core.errors import ChildError, ModelError
from cln_superres.cln_plugin.core.feedback import Feedback
from cln_superres.cln_plugin.core.window import Window
from cln_superres.cln_plugin.formats.bundled import bundled_model
from cln_superres.cln_plugin.formats.model_card import ModelCard
from cln_superres.cln_plugin.runtime.child import Child
from cln_superres.cln_plugin.runtime.packing import Packed, pack, unpack
from cln_superres.cln_plugin.runtime.protocol import (
    HEADER_LENGTH,
    REPLIES,
    REQUESTS,
    Message,
    read_message,
    write_message,
)
from hypothesis import given, settings
from hypothesis import strategies as st

CARD = ModelCard("name", "1", 3, 12, "compact", sensor={"blur": [0.4, 0.5]}, pixel_size_m=[30, 30])
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from(["float32", "blur"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["blur", "a"]), inner, max_size=2)
    ),
    max_leaves=6,
)


def test_a_card_comes_back_whole_and_ignores_fields_that_it_does_not_know():
    assert ModelCard.from_json(json.dumps({**json.loads(CARD.to_json()), "later": 1})) == CARD


def test_no_card_and_a_newer_card_say_so():
    with pytest.raises(ModelError, match="no model card"):
        ModelCard.from_json(None)
    with pytest.raises(ModelError, match="Update the plugin"):
        ModelCard.from_json('{"format": 2}')


@settings(max_examples=1000)
@given(st.sampled_from(sorted(json.loads(CARD.to_json()))), JSON)
def test_any_card_is_usable_or_refused(field, value):
    with suppress(ModelError):
        card = ModelCard.from_json(json.dumps({**json.loads(CARD.to_json()), field: value}))
        assert card.scale in (2, 3, 4) and 0 <= card.margin <= 160 and min(card.blur) > 0
        assert ModelCard.from_json(card.to_json()).name == card.name


@given(st.text() | JSON.map(json.dumps))
def test_other_text_is_not_a_card(text):
    with pytest.raises(ModelError):
        ModelCard.from_json(text)


def encoded(message):
    stream = io.BytesIO()
    write_message(stream, message)
    return stream.getvalue()


def test_a_message_comes_back_whole():
    block = Block.of(np.array([[1, np.nan, 3]], "float32").T, Window(4, 5, 1, 3))
    content = {
        "é": [1, (2.5, None)],
        "block": block,
        "card": CARD,
        "file": Path("a b").absolute(),
        "raw": b"x",
    }
    sent = Message("call", 2, 7, "apply", pack(content))
    message = read_message(io.BytesIO(encoded(sent)), REQUESTS)
    assert message[:4] == sent[:4]
    received = unpack(message.content)
    np.testing.assert_equal(vars(received.pop("block")), vars(content.pop("block")))
    assert received == content


def test_only_our_marked_types_are_sent_or_built():
    with pytest.raises(TypeError, match="transferable"):
        pack(Feedback())
    with pytest.raises(ChildError, match="do not understand"):
        unpack(Packed(["Feedback", {}], []))


def test_each_side_refuses_the_others_kinds():
    with pytest.raises(ChildError, match="result"):
        read_message(io.BytesIO(encoded(Message("result"))), REQUESTS)


@settings(max_examples=1000)
@given(
    JSON
    | st.tuples(
        *map(st.just, ("result", 1, 1, "")),
        JSON | st.tuples(st.sampled_from(["array", "mask", "dict", "Block", "dtype"]), JSON),
        st.lists(st.tuples(st.just("float32"), JSON), max_size=1),
    ),
    st.binary(max_size=40),
    st.integers(0, 60),
)
def test_any_bytes_are_a_message_or_refused(header, noise, at):
    text = json.dumps(header).encode()
    framed = HEADER_LENGTH.pack(len(text)) + text
    for data in (framed + noise, framed[:at] + noise + framed[at:]):
        with suppress(ChildError, EOFError):
            message = read_message(io.BytesIO(data), REPLIES)
            unpack(message.content)
            assert message.kind in REPLIES


def test_one_child_serves_job_after_job_and_outlives_wrong_requests():
    model = bundled_model("general", 2)
    with Child(Feedback()) as child:
        first, second = (child.start("methods", device="cpu", tile_size=64) for _ in range(2))
        for wrong, words in (
            (lambda: child.start("baking").call("card"), "no service 'baking'"),
            (lambda: first.call("chunk"), "no operation 'chunk'"),
            (lambda: first.call("__init__"), "no operation"),
            (lambda: first.call("card", modle=model), "argument"),
        ):
            with pytest.raises(ChildError, match=words):
                wrong()
        replies = [first.submit("card", model=model), second.submit("device", model=model)]
        assert replies[1].result() == "CPU" and replies[0].result().scale == 2
        assert child.end_jobs()
        with pytest.raises(ChildError, match="never started"):
            first.call("card", model=model)
        third = child.start("methods", device="cpu", tile_size=64)
        assert third.call("card", model=model).name == "general"


def test_a_messages_arrays_are_freed_with_no_garbage_collection():
    values = np.zeros(10)
    alive = weakref.ref(values)
    gc.disable()
    try:
        assert unpack(pack({"blocks": [values]}))["blocks"][0] is values
        del values
        assert alive() is None
    finally:
        gc.enable()
