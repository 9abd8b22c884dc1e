"""Prints a Whisper model, from a folder of Hugging Face's files, as whisper.cpp reads it.

That format is a header, the mel filters, the vocabulary and the tensors. Writing it here
spares the tests PyTorch.
"""

import json
import struct
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

HEADER = (
    "vocab_size max_source_positions d_model encoder_attention_heads encoder_layers "
    "max_target_positions d_model decoder_attention_heads decoder_layers num_mel_bins"
)
NAMES = {
    "model.": "",
    "layers.": "blocks.",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
}


def integers(*values):
    return struct.pack(f"<{len(values)}i", *values)


def mel_filters(count):
    """Slaney's scale, linear to 1 kHz and logarithmic above, over 201 bins up to 8 kHz."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, count + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))
    bins = np.linspace(0, 8000, 201)
    rows = [
        np.interp(bins, edges[i : i + 3], [0, 2 / (edges[i + 2] - edges[i]), 0])
        for i in range(count)
    ]
    return np.array(rows, dtype=np.float32)


def tokens(vocabulary):
    """A token is written with a printable character for each of its bytes."""
    plain = [*range(33, 127), *range(161, 173), *range(174, 256)]
    byte_of = {chr(byte): byte for byte in plain}
    byte_of |= {chr(256 + i): byte for i, byte in enumerate(sorted(set(range(256)) - set(plain)))}
    return [bytes(map(byte_of.get, token)) for token in sorted(vocabulary, key=vocabulary.get)]


def tensor(name, values):
    for theirs, ours in NAMES.items():
        name = name.replace(theirs, ours)
    half = values.ndim > 1 and "positional" not in name
    if "conv" in name and name.endswith("bias"):
        values = values.reshape(-1, 1)
    head = integers(values.ndim, len(name), half, *reversed(values.shape)) + name.encode()
    return head + values.astype(np.float16 if half else np.float32).tobytes()


def main(folder, out):
    config = json.loads((folder / "config.json").read_text())
    filters = mel_filters(config["num_mel_bins"])
    words = tokens(json.loads((folder / "vocab.json").read_text()))
    out.write(b"lmgg" + integers(*(config[key] for key in HEADER.split()), 1))
    out.write(integers(*filters.shape) + filters.tobytes() + integers(len(words)))
    out.writelines(integers(len(word)) + word for word in words)
    for name, values in load_file(folder / "model.safetensors").items():
        if name != "proj_out.weight":
            out.write(tensor(name, values))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.stdout.buffer)
