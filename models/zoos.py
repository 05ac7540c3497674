"""Models from torchvision, timm and Hugging Face, with random weights. For PyTorch only.

Each public function takes a model's name and returns its workload, or raises LookupError. A case
without a shape gets the one that the model was designed for.
"""

from __future__ import annotations

import difflib
import functools
import importlib
import inspect
from typing import Any, Callable

import torch

Workload = Callable[..., Any]
_TOKENS = 128
_CLIP_FRAMES = 16


def _only_pytorch(find: Callable[[str], Workload]) -> Callable[[str], Workload]:
    def unsupported(case: Any) -> None:
        raise NotImplementedError(f"{find.__name__}: models run only under PyTorch.")

    return find if torch.__name__ == "torch" else lambda name: unsupported


def _unknown(zoo: str, name: str, known: list[str]) -> LookupError:
    close = difflib.get_close_matches(name, known, 1)
    hint = f"Did you mean {zoo}:{close[0]}?" if close else "Check the name."
    return LookupError(f"{zoo} has no model {name!r}. {hint}")


def _shape(case: Any, *usual: int) -> tuple[int, ...]:
    return tuple(case.input_shape or (case.batch_size, *usual))


@_only_pytorch
def torchvision(name: str) -> Workload:
    models = importlib.import_module("torchvision.models")
    if name not in models.list_models():
        raise _unknown("torchvision", name, models.list_models())
    builder = models.get_model_builder(name)
    options: dict[str, Any] = {"weights": None}
    if "weights_backbone" in inspect.signature(builder).parameters:
        options["weights_backbone"] = None  # The default would download them.
    transforms = next(iter(models.get_model_weights(name))).transforms()
    size = (getattr(transforms, "crop_size", None) or [224])[0]
    family = builder.__module__.split(".")[2]

    def workload(case: Any) -> Any:
        frames = [_CLIP_FRAMES] if family == "video" else []
        images = torch.rand(_shape(case, 3, *frames, size, size))
        sized = {"image_size": images.shape[-1]} if family == "vision_transformer" else {}
        module = builder(**options, **sized)
        if family == "optical_flow":
            return module, (images, torch.rand_like(images))
        if family == "detection" and case.mode == "training":
            return module, (images, [_one_object(image) for image in images]), _sum_of_losses
        return module, images

    return workload


def _one_object(image: Any) -> dict[str, Any]:
    height, width = image.shape[1:]
    return {
        "boxes": torch.tensor([[width / 4, height / 4, width / 2, height / 2]]),
        "labels": torch.ones(1, dtype=torch.long),
        "masks": torch.ones(1, height, width, dtype=torch.uint8),
        "keypoints": torch.tensor([[[width / 3, height / 3, 1]]]).repeat(1, 17, 1),
    }


def _sum_of_losses(losses: dict[str, Any]) -> Any:
    return sum(losses.values())


@_only_pytorch
def timm(name: str) -> Workload:
    library = importlib.import_module("timm")
    if not library.is_model(name):
        raise _unknown("timm", name, library.list_models())

    def workload(case: Any) -> Any:
        module = library.create_model(name, pretrained=False)
        settings = module.pretrained_cfg
        shape = _shape(case, *settings["input_size"])
        if settings.get("fixed_input_size") and shape[1:] != tuple(settings["input_size"]):
            module = library.create_model(name, pretrained=False, img_size=shape[-1])
        return module, torch.randn(shape)

    return workload


@_only_pytorch
def hf(name: str) -> Workload:
    library, config = importlib.import_module("transformers"), _hf_config(name)

    def workload(case: Any) -> Any:
        kind = getattr(library, (config.architectures or [""])[0], None)
        module = kind(config) if kind else library.AutoModel.from_config(config)
        return module.float(), _hf_inputs(module, config, case)

    return workload


@functools.lru_cache(maxsize=None)
def _hf_config(name: str) -> Any:
    """Of a model type, such as `bert`, or of a repository or folder."""
    library = importlib.import_module("transformers")
    try:
        if name in library.CONFIG_MAPPING:
            config = library.AutoConfig.for_model(name)
        else:
            config = library.AutoConfig.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise LookupError(
            f"Cannot get the configuration of hf:{name} ({cause}). Check the name and the "
            "network, or name a folder with its config.json."
        ) from error
    config.use_cache = False
    return config


def _hf_inputs(module: Any, config: Any, case: Any) -> dict[str, Any]:
    main, taken = module.main_input_name, inspect.signature(module.forward).parameters
    text, vision = (getattr(config, f"{part}_config", config) for part in ("text", "vision"))
    inputs = {}
    if main == "input_ids":
        length = min(_TOKENS, getattr(text, "max_position_embeddings", None) or _TOKENS)
        is_text = case.input_shape and len(case.input_shape) == 2
        shape = tuple(case.input_shape) if is_text else (case.batch_size, length)
        inputs[main] = torch.randint(5, text.vocab_size, shape)
    if main == "pixel_values" or ("pixel_values" in taken and vision is not config):
        size = getattr(vision, "image_size", 224)
        sides = size if isinstance(size, (list, tuple)) else (size, size)
        inputs["pixel_values"] = torch.randn(_shape(case, 3, *sides))
    elif main == "input_features":
        usual = config.num_mel_bins, 2 * config.max_source_positions
        inputs[main] = torch.randn(_shape(case, *usual))
    elif main == "input_values":
        inputs[main] = torch.randn(_shape(case, 16000))
    elif main != "input_ids":
        raise NotImplementedError(f"speedstats cannot make up the model's {main}.")
    if config.is_encoder_decoder and "decoder_input_ids" in taken:
        inputs["decoder_input_ids"] = torch.randint(5, 100, (case.batch_size, _TOKENS // 4))
    return inputs
