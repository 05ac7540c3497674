"""The `generate` mode: greedy decoding of a fixed number of tokens, after a fixed prompt.

Each workload returns a module, its inputs and a function that generates from them. The same-work
check compares the module's outputs on the prompt.
"""

from __future__ import annotations

import importlib
import inspect
from typing import Any

import torch

from . import zoos
from .attention import VOCABULARY, LanguageModel

NEW_TOKENS = 32


def _new_tokens(case: Any, metrics: Any) -> int:
    count = int(case.get("new_tokens", NEW_TOKENS))
    metrics.count(tokens=case.batch_size * count)
    return count


def gpt_mini(case: Any, metrics: Any) -> tuple[Any, Any, Any]:
    """It has no cache of keys and values, so each token runs it on the last window of tokens."""
    count = _new_tokens(case, metrics)

    def generate(model: Any, window: Any) -> Any:
        for _ in range(count):
            token = model(window)[:, -1].argmax(dim=1, keepdim=True)
            token.tolist()  # A token counts once it has reached the host.
            metrics.item("token")
            window = torch.cat([window[:, 1:], token], dim=1)
        return window

    prompt = torch.randint(0, VOCABULARY, tuple(case.input_shape))
    return LanguageModel(prompt.shape[1]), prompt, generate


class _Streamer:
    """`generate` gives a streamer the prompt, and then each new token once it is on the host."""

    def __init__(self, metrics: Any) -> None:
        self._metrics, self._has_prompt = metrics, False

    def put(self, _: Any) -> None:
        if self._has_prompt:
            self._metrics.item("token")
        self._has_prompt = True

    def end(self) -> None:
        pass


@zoos._only_pytorch
def hf(name: str) -> zoos.Workload:
    library, config = importlib.import_module("transformers"), zoos._hf_config(name)

    def workload(case: Any, metrics: Any) -> Any:
        count = _new_tokens(case, metrics)
        module = _with_head(library, config).float()
        inputs = zoos._hf_inputs(module, config, case)
        if "attention_mask" in inspect.signature(module.forward).parameters:
            inputs["attention_mask"] = torch.ones_like(inputs["input_ids"])
        options = {"min_new_tokens": count, "max_new_tokens": count, "use_cache": True}

        def generate(model: Any, **given: Any) -> Any:
            given.pop("decoder_input_ids", None)
            streamer = _Streamer(metrics)
            return model.generate(**given, **options, do_sample=False, streamer=streamer)

        return module, inputs, generate

    return workload


def _with_head(library: Any, config: Any) -> Any:
    is_translator = config.is_encoder_decoder
    kind = library.AutoModelForSeq2SeqLM if is_translator else library.AutoModelForCausalLM
    try:
        return kind.from_config(config)
    except ValueError as error:
        raise NotImplementedError(f"{config.model_type} does not generate text.") from error
