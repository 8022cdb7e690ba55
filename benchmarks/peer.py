"""SmolVLM in transformers, the peer, at the fastest setting found for it.

    python benchmarks/peer.py 256M|500M PICTURE_OR_FOLDER... > captions.jsonl

bfloat16 where the processor has it, no image splitting, greedy, and stopped at the end of the
first sentence. It writes in batches of 16, but sees one picture at a time, which keeps the work in
the processor's cache.
"""

import json
import os
import sys
from itertools import repeat
from pathlib import Path

from PIL import Image

MODEL = "HuggingFaceTB/SmolVLM-{}-Instruct"
PROMPT = "Write a short caption for this image."
BATCH = 16


def load(size, compiled=False):
    """A function from a list of files to their captions, which it yields as they are made.

    Compiling needs a C++ compiler, and pays only after some hundreds of pictures.
    """
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import torch
    from transformers import AutoModelForImageTextToText, AutoProcessor
    from transformers.modeling_outputs import BaseModelOutput

    from cutline.runtime.torch_backend import has_bfloat16

    def fetched(kind, **options):
        try:  # once it is cached, no time goes on asking the hub
            return kind.from_pretrained(MODEL.format(size), local_files_only=True, **options)
        except OSError:
            return kind.from_pretrained(MODEL.format(size), **options)

    processor = fetched(AutoProcessor, do_image_splitting=False, size={"longest_edge": 512})
    dtype = torch.bfloat16 if has_bfloat16("cpu") else torch.float32
    model = fetched(AutoModelForImageTextToText, dtype=dtype)
    encoder = model.model.vision_model.encoder
    for layer in encoder.layers if compiled else ():
        layer.compile()
    see = encoder.forward

    def see_singly(inputs_embeds, attention_mask=None):
        masks = repeat(None) if attention_mask is None else attention_mask.split(1)
        seen = [
            see(x, attention_mask=m).last_hidden_state
            for x, m in zip(inputs_embeds.split(1), masks, strict=False)
        ]
        return BaseModelOutput(torch.cat(seen))

    encoder.forward = see_singly
    tokenizer = processor.tokenizer
    tokenizer.padding_side = "left"
    stops = [id for token, id in tokenizer.get_vocab().items() if token.endswith((".", '."', "!"))]
    stops.append(tokenizer.convert_tokens_to_ids("<end_of_utterance>"))
    turn = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPT}]}]
    prompt = processor.apply_chat_template(turn, add_generation_prompt=True)

    def caption(files):
        for start in range(0, len(files), BATCH):
            images = [[Image.open(file).convert("RGB")] for file in files[start : start + BATCH]]
            inputs = processor(text=[prompt] * len(images), images=images, return_tensors="pt")
            with torch.inference_mode():
                ids = model.generate(**inputs.to(dtype), max_new_tokens=40, eos_token_id=stops)
            written = ids[:, inputs["input_ids"].shape[1] :]
            yield from map(str.strip, tokenizer.batch_decode(written, skip_special_tokens=True))

    return caption


if __name__ == "__main__":
    paths = map(Path, sys.argv[2:])
    files = [
        file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])
    ]
    for file, text in zip(files, load(sys.argv[1])(files), strict=True):
        print(json.dumps({"image": str(file), "caption": text}), flush=True)
