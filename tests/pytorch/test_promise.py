"""Whole tiny models, whose outputs must depend on nothing but their own sequence."""

import copy

import pytest
import torch
import transformers
from another_cpu import on_another_cpu
from architectures import KIND_OF, build, inputs
from samebit.torch import convert, report

KINDS = [(torch.float32, None), (torch.bfloat16, None), (torch.float32, "q4_k_m")]
LENGTH = 40
PADDING = 231  # The sequence then lies across the end of a product's chunk.
IDS = torch.arange(LENGTH)[None] * 7 % 97 + 2

# Their own code takes no positions, or masks nothing.
NO_LEFT_PADDING = {"bart", "deberta-v2", "mpt", "rwkv", "whisper"}
# Their own code has other formulas for one token, or moves its biases with the length.
NO_STEPS = {"jamba", "mamba", "mpt"}


def ways_to_attend(name):
    kind = getattr(transformers, KIND_OF[name])._model_mapping[
        type(transformers.AutoConfig.for_model(name))
    ]
    has_sdpa = (kind[0] if isinstance(kind, tuple) else kind)._supports_sdpa
    return ["eager", "sdpa"] if has_sdpa else ["eager"]


CASES = [(name, way) for name in KIND_OF for way in ways_to_attend(name)]


def converted(plain, dtype, format):
    return convert(copy.deepcopy(plain).to(dtype), format, strict=True)


def cast(given, dtype):
    return {key: x.to(dtype) if x.is_floating_point() else x for key, x in given.items()}


def padded(ids, left):
    """A batch whose second row is `ids`, with padding on one side."""
    batch = torch.arange(2 * (LENGTH + PADDING)).view(2, -1) * 5 % 97 + 2
    place = slice(PADDING, None) if left else slice(LENGTH)
    batch[1] = 1
    batch[1, place] = ids
    return batch, (batch != 1).long(), place


def check_padding(name, model):
    decoder = {"decoder_input_ids": IDS[:, :5]} if "Seq" in KIND_OF[name] else {}
    for left in (False,) if name in NO_LEFT_PADDING else (False, True):
        batch, mask, place = padded(IDS, left)
        given = {key: ids.expand(2, -1) for key, ids in decoder.items()}
        if left and name not in ("bloom", "mamba", "mpnet", "roberta", "t5"):  # These find them.
            given["position_ids"] = (mask.cumsum(1) - 1).clamp(min=0)
        if name == "mpt":
            batch, mask, expected = (
                batch,
                mask,
                model(batch[1:], attention_mask=mask[1:]).logits[:, place],
            )
        else:
            expected = model(IDS, **decoder).logits
        logits = model(batch, attention_mask=mask, **given).logits
        assert torch.equal(logits[1, slice(None) if decoder else place], expected[0]), left


def check_steps(name, model, given):
    """Past 256 keys, a token at a time."""
    key = "decoder_input_ids" if "Seq" in KIND_OF[name] else "input_ids"
    ids = torch.arange(260)[None] * 11 % 97 + 2
    given = {each: x[:1] for each, x in given.items()}
    expected = model(**given | {key: ids}).logits
    state, field = None, "state" if name == "rwkv" else "past_key_values"
    for part in slice(255), slice(255, 256), slice(256, 257), slice(257, 260):
        output = model(**given | {key: ids[:, part], field: state}, use_cache=True)
        assert torch.equal(output.logits, expected[:, part]), part
        state = output[field]


@pytest.mark.parametrize(("name", "way"), CASES)
@torch.inference_mode()
def test_no_batch_padding_cache_or_thread_count_changes_a_bit(name, way):
    plain = build(name, attn_implementation=way)
    for dtype, format in KINDS:
        model, given = converted(plain, dtype, format), cast(inputs(name), dtype)
        both, threads = model(**given).logits, torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            assert torch.equal(model(**{key: x[1:] for key, x in given.items()}).logits, both[1:])
        finally:
            torch.set_num_threads(threads)
        if "input_ids" in given:
            check_padding(name, model)
        if ("Causal" in KIND_OF[name] or "Seq" in KIND_OF[name]) and name not in NO_STEPS:
            check_steps(name, model, given)
        assert report(model).outside == {}


@torch.inference_mode()
def logits_of(saved):
    """Each model is built anew, so that it computes its own buffers."""
    found = {}
    for (name, way), (state, given) in saved.items():
        plain = build(name, attn_implementation=way)
        plain.load_state_dict(state)
        for dtype, format in KINDS:
            found[name, way, dtype, format] = converted(plain, dtype, format)(
                **cast(given, dtype)
            ).logits
    return found


def test_nor_does_the_cpu():
    saved = {(name, way): (build(name).state_dict(), inputs(name)) for name, way in CASES}
    here, there = logits_of(saved), on_another_cpu(logits_of, saved)
    assert [key for key in here if not torch.equal(here[key], there[key])] == []


@pytest.mark.parametrize(
    ("name", "idioms"),
    [
        ("llama", {"rms_norm", "gated"}),
        ("gemma2", {"rms_norm_from_one"}),
        ("gpt2", {"gelu_tanh", "layer_norm"}),
        ("cohere", {"gated"}),
    ],
)
@torch.no_grad()
def test_a_function_that_is_spelt_out_is_one_operator_and_follows_its_module(name, idioms):
    plain = build(name)
    model = convert(copy.deepcopy(plain))
    assert {m._samebit_idiom[0] for m in model.modules() if "_samebit_idiom" in vars(m)} == idioms
    for module in *plain.modules(), *model.modules():
        vars(module).update(dict.fromkeys({"eps", "variance_epsilon"} & vars(module).keys(), 0.5))
    torch.testing.assert_close(model(IDS).logits, plain(IDS).logits)


@torch.no_grad()
def test_a_gated_layer_has_its_parts_bits_and_keeps_their_hooks():
    mlp, x, seen = convert(build("llama"), "q4_0").model.layers[0].mlp, torch.randn(3, 64), []
    fused = mlp(x)
    hook = mlp.up_proj.register_forward_hook(lambda *_: seen.append(1))
    assert torch.equal(mlp(x), fused) and seen == [1]
    hook.remove()
    mlp.act_fn = torch.nn.Identity()
    assert torch.equal(mlp(x), mlp.down_proj(mlp.gate_proj(x) * mlp.up_proj(x)))


@torch.no_grad()
def test_rotary_frequencies_are_computed_again_unless_the_program_changed_them():
    plain = build("llama")
    expected = convert(copy.deepcopy(plain)).model.rotary_emb.inv_freq
    rotary = plain.model.rotary_emb
    rotary.inv_freq = torch.nextafter(rotary.inv_freq, torch.tensor(9.0))
    assert torch.equal(convert(copy.deepcopy(plain)).model.rotary_emb.inv_freq, expected)
    rotary.inv_freq = halved = rotary.inv_freq / 2
    assert convert(plain).model.rotary_emb.inv_freq is halved
    assert list(report(plain).outside) == ["model.rotary_emb.inv_freq"]
