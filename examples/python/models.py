"""Runs an embedding model and a language model through samebit.torch.convert.

It prints how far each format moves their results, and exits with 1 if f32 moves them at all
beyond rounding. The models come from huggingface.co.
"""

import copy
import sys
from typing import Any

import samebit.torch
import torch
import transformers

FORMATS = ["f32", "q8_0", "q4_0", "q4_k_m"]
SENTENCES = [
    "The ferry leaves the harbour at six, unless the wind is from the north.",
    "She kept the receipts in a shoebox under the stairs.",
    "Bread rises faster in a warm kitchen, but it tastes better when it is left overnight.",
    "The committee could not agree on a name for the new bridge.",
    "Most of the time in a language model goes to multiplying matrices.",
    "By the end of the summer the river was so low that children walked across it.",
    "He learned to repair clocks from his aunt, who had a small shop near the station.",
    "Nobody in the village remembered a colder winter, or a quieter one.",
]
PROMPT = "The old lighthouse keeper opened the door and"


def compare_embeddings(name: str) -> bool:
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
    batch = tokenizer(SENTENCES, padding=True, return_tensors="pt")

    def embed(model: Any) -> torch.Tensor:
        total = (model(**batch).last_hidden_state * batch.attention_mask[..., None]).sum(dim=1)
        return torch.nn.functional.normalize(total)

    original = transformers.AutoModel.from_pretrained(name)
    expected = embed(original)
    print(f"{name}\n  format    largest difference  least cosine")
    differences = {}
    for format in FORMATS:
        model = samebit.torch.convert(copy.deepcopy(original), format)
        embeddings = embed(model)
        differences[format] = float((embeddings - expected).abs().max())
        cosine = torch.cosine_similarity(embeddings, expected).min()
        print(
            f"  {format:10}{differences[format]:<20.1e}{cosine:<14.6f}{samebit.torch.report(model)}"
        )
    return differences["f32"] <= 1e-5


def compare_text(name: str) -> bool:
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
    prompt = tokenizer(PROMPT, return_tensors="pt")
    passage = tokenizer(" ".join(SENTENCES), return_tensors="pt").input_ids

    original: Any = transformers.AutoModelForCausalLM.from_pretrained(name)
    expected = original(passage).logits[0]
    print(f"{name}\n  format    perplexity  logits' cosine  greedy text after {PROMPT!r}")
    texts = {}
    for format in ["original", *FORMATS]:
        model = copy.deepcopy(original)
        if format != "original":
            samebit.torch.convert(model, format)
        logits = model(passage).logits[0]
        perplexity = torch.nn.functional.cross_entropy(logits[:-1], passage[0, 1:]).exp()
        # Softmax ignores a row's mean, which would otherwise dominate the cosine.
        centred = [rows - rows.mean(dim=1, keepdim=True) for rows in (logits, expected)]
        cosine = torch.cosine_similarity(centred[0], centred[1]).mean()
        tokens = model.generate(**prompt, max_new_tokens=24, do_sample=False, pad_token_id=0)
        texts[format] = tokenizer.decode(tokens[0, prompt.input_ids.shape[1] :])
        print(f"  {format:10}{perplexity:<12.2f}{cosine:<16.6f}{texts[format]!r}")
    return bool(texts["f32"] == texts["original"])


if __name__ == "__main__":
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    with torch.inference_mode():
        if not compare_embeddings("sentence-transformers/all-MiniLM-L6-v2"):
            sys.exit("The f32 embeddings are more than 1e-5 from PyTorch's.")
        if not compare_text("distilbert/distilgpt2"):
            sys.exit("The f32 text is not PyTorch's.")
    print("In f32, the embeddings are within 1e-5 of PyTorch's and the text is the same.")
