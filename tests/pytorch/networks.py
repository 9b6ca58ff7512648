"""Small models with random weights."""

import torch
import transformers
from samebit.torch._store import Store
from torch import nn

TOKENS = torch.arange(14).reshape(2, 7) * 5


def forbid_unpacking(monkeypatch):
    """From now on, whatever needs a packed weight's dense values fails."""
    monkeypatch.delattr(Store, "_unpack")


def mlp(bias=True):
    return nn.Sequential(nn.Linear(64, 96, bias), nn.ReLU(), nn.Linear(96, 40, bias))


def tied():
    model = nn.Sequential(nn.Embedding(80, 64), nn.Linear(64, 80, bias=False))
    model[1].weight = model[0].weight
    return model


def llama(**options):
    sizes = {"vocab_size": 99, "hidden_size": 64, "intermediate_size": 176, "num_hidden_layers": 2}
    config = transformers.LlamaConfig(
        **sizes, num_attention_heads=4, num_key_value_heads=2, **options
    )
    return transformers.LlamaForCausalLM(config).eval()


def gpt2():
    config = transformers.GPT2Config(
        vocab_size=99, n_embd=64, n_layer=2, n_head=4, bos_token_id=0, eos_token_id=0
    )
    return transformers.GPT2LMHeadModel(config).eval()


def experts(**options):
    sizes = {"vocab_size": 99, "hidden_size": 64, "moe_intermediate_size": 48, "num_experts": 6}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
    config = transformers.Qwen3MoeConfig(
        **sizes, **heads, num_experts_per_tok=2, num_hidden_layers=1, **options
    )
    return transformers.Qwen3MoeForCausalLM(config).eval()
