"""Writes the models that only the benchmark uses, each as FOLDER/NAME/model.onnx.

    export.py FOLDER NAME...
"""

import shutil
import sys
from pathlib import Path

import torch


class NamedOutputs(torch.nn.Module):
    def __init__(self, model, names):
        super().__init__()
        self.model, self.names = model, names

    def forward(self, x):
        result = self.model(x)
        return tuple(result[name] for name in self.names)


def export_traced(model, path, name, example, axes, outputs):
    torch.onnx.export(
        NamedOutputs(model, outputs).eval(),
        (example,),
        path,
        input_names=[name],
        output_names=outputs,
        dynamic_axes={name: axes},
        dynamo=False,
        opset_version=17,
    )


def wav2vec2(path):
    from transformers import Wav2Vec2ForCTC

    model = Wav2Vec2ForCTC.from_pretrained("facebook/wav2vec2-base-960h")
    export_traced(model, path, "input_values", torch.randn(1, 4000), {0: "batch", 1: "samples"}, ["logits"])


def vit_traced(path):
    """With attention spelled out, since ONNX Runtime Web runs the `Attention` node on the CPU."""
    from transformers import ViTForImageClassification

    model = ViTForImageClassification.from_pretrained("google/vit-base-patch16-224", attn_implementation="eager")
    export_traced(model, path, "pixel_values", torch.randn(2, 3, 224, 224), {0: "batch"}, ["logits"])


EXPORTERS = {"wav2vec2": wav2vec2, "vit-traced": vit_traced}

folder = Path(sys.argv[1])
for model_name in sys.argv[2:]:
    # The folder gets its name last, so an interrupted export is made again.
    partial = folder / f"{model_name}.partial"
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    EXPORTERS[model_name](partial / "model.onnx")
    partial.rename(folder / model_name)
