"""Models of every family with random weights, saved as their own tools save them."""

from itertools import pairwise

import onnx
import torch
from torch.nn import functional

from hmp_ros.vision.runtimes.checked import sample_picture

YOLO_KINDS = ("yolox", "yolo_raw", "yolo_final", "yolo_p6", "yolo_detr", "yolo_detr_old")
SUFFIXES = {"osnet": ".pth", **dict.fromkeys(YOLO_KINDS, ".onnx")}
NAMES = {0: "person", 1: "motorbike", 2: "pottedplant"}
D_FINE_S_BACKBONE = {
    "model_type": "hgnet_v2",
    "stem_channels": [3, 16, 16],
    "stage_in_channels": [16, 64, 256, 512],
    "stage_mid_channels": [16, 32, 64, 128],
    "stage_out_channels": [64, 256, 512, 1024],
    "hidden_sizes": [64, 256, 512, 1024],
    "stage_num_blocks": [1, 1, 2, 1],
    "stage_numb_of_layers": [3, 3, 3, 3],
    "use_learnable_affine_block": True,
    "out_indices": [2, 3, 4],
}
D_FINE_S = {
    "backbone_config": D_FINE_S_BACKBONE,
    "encoder_in_channels": [256, 512, 1024],
    "depth_mult": 0.34,
    "hidden_expansion": 0.5,
    "decoder_layers": 3,
    "decoder_n_points": [3, 6, 3],
}
_RESNET = {"model_type": "resnet", "embedding_size": 8, "hidden_sizes": [8, 16, 32, 64], "depths": [1] * 4}
_SMALL = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64}
_DETR = _SMALL | {"backbone_config": _RESNET | {"out_indices": [4]}}
_RT_DETR = _SMALL | {
    "backbone_config": _RESNET | {"model_type": "rt_detr_resnet", "out_indices": [2, 3, 4]},
    "encoder_in_channels": [16, 32, 64],
    "decoder_in_channels": [32] * 3,
    "encoder_hidden_dim": 32,
}
SETTINGS = {
    "d_fine": D_FINE_S,
    "rt_detr": _RT_DETR,
    "rt_detr_v2": _RT_DETR,
    "detr": _DETR,
    "conditional_detr": _DETR,
}


def write(kind, path):
    torch.manual_seed(0)
    if kind == "osnet":
        torch.save(osnet_state(), path)
    elif kind in SETTINGS:
        write_transformer(kind, path, side_px=192, id2label=NAMES, num_queries=20)
    else:
        write_yolo(kind, path)


def write_transformer(kind, folder, side_px, **settings):
    import transformers

    keeps_shape = kind in ("detr", "conditional_detr")
    if not keeps_shape:
        settings["freeze_backbone_batch_norms"] = False
    config = transformers.AutoConfig.for_model(kind, **SETTINGS[kind], **settings)
    model = transformers.AutoModelForObjectDetection.from_config(config).eval()
    # Fresh heads are zero and fresh activations fade, which would hide most mistakes.
    for name, layer in model.named_modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.train().momentum = 1.0
            torch.nn.init.uniform_(layer.weight, 0.1, 0.3)
            torch.nn.init.constant_(layer.bias, 0.2)
        elif isinstance(layer, torch.nn.Linear) and any(part in name for part in ("class", "bbox", "score")):
            layer.reset_parameters()
    with torch.no_grad():
        model(torch.from_numpy(sample_picture((side_px, side_px)).image).flip(2).permute(2, 0, 1)[None] / 255)
    model.save_pretrained(folder)
    if keeps_shape:
        processor = (
            transformers.DetrImageProcessor() if kind == "detr" else transformers.ConditionalDetrImageProcessor()
        )
    else:
        processor = transformers.RTDetrImageProcessor(size={"height": side_px, "width": side_px})
    processor.save_pretrained(folder)


def osnet_state(widths=(16, 64, 96, 128)):
    """The names and shapes of the author's OSNet x0.25 checkpoints."""
    state = {}

    def layer(name, *shape, norm=None, bias=False):
        state[f"{name}.weight"] = torch.randn(shape) / torch.Size(shape[1:]).numel() ** 0.5
        if bias:
            state[f"{name}.bias"] = torch.randn(shape[0]) / 10
        for part in ("weight", "bias", "running_mean", "running_var") if norm else ():
            state[f"{name.rpartition('.')[0]}.{norm}.{part}"] = torch.rand(shape[0]) / 2 + 0.75 * (part[-1] in "tr")
            state[f"{name.rpartition('.')[0]}.{norm}.num_batches_tracked"] = torch.tensor(1)

    layer("conv1.conv", widths[0], 3, 7, 7, norm="bn")
    for stage, (before, width) in enumerate(pairwise(widths), 2):
        for block, given in (f"conv{stage}.0", before), (f"conv{stage}.1", width):
            mid = width // 4
            layer(f"{block}.conv1.conv", mid, given, 1, 1, norm="bn")
            for stream in "a", "b.0", "b.1", "c.0", "c.1", "c.2", "d.0", "d.1", "d.2", "d.3":
                layer(f"{block}.conv2{stream}.conv1", mid, mid, 1, 1)
                layer(f"{block}.conv2{stream}.conv2", mid, 1, 3, 3, norm="bn")
            layer(f"{block}.gate.fc1", mid // 16, mid, 1, 1, bias=True)
            layer(f"{block}.gate.fc2", mid, mid // 16, 1, 1, bias=True)
            layer(f"{block}.conv3.conv", width, mid, 1, 1, norm="bn")
            if given != width:
                layer(f"{block}.downsample.conv", width, given, 1, 1, norm="bn")
        layer(f"conv{stage}.2.0.conv" if stage < 4 else "conv5.conv", width, width, 1, 1, norm="bn")
    layer("fc.0", 512, widths[-1], norm="1", bias=True)
    layer("classifier", 10, 512, bias=True)
    return state


class RedFinder(torch.nn.Module):
    """A detector in each YOLO layout. A 32 px cell that is red is a person, and one that is blue a motorbike."""

    def __init__(self, kind):
        super().__init__()
        self.kind = kind
        red, blue, unit = (2, 0, 255) if kind == "yolox" else (0, 2, 1)
        self.head = torch.nn.Conv2d(3, 3, 32, stride=32, bias=False).requires_grad_(False)
        self.head.weight.zero_()
        self.head.weight[0, red] = self.head.weight[1, blue] = 1 / (1024 * unit)
        self.head.weight[:2, 1] = -1 / (1024 * unit)
        self.unused = torch.nn.ModuleList(torch.nn.Conv2d(3, 8, step, stride=step) for step in (8, 16))
        for parameter in self.unused.parameters():
            parameter.data.zero_()

    def forward(self, images):
        scores = self.head(images).flatten(2).relu()
        if self.kind == "yolox":
            zero = scores[:, :1] * 0
            coarse = torch.cat([zero + 0.5, zero + 0.5, zero, zero, zero + 1, scores], 1)
            return torch.cat([*(layer(images).flatten(2) for layer in self.unused), coarse], 2).transpose(1, 2)
        cells = self.head(images)[:, :1] * 0
        if self.kind == "yolo_p6":  # a stage at a stride of 64 is scaled up again, and joined to the finer one
            coarse = functional.interpolate(functional.max_pool2d(cells, 2, ceil_mode=True), scale_factor=2.0)
            cells = torch.cat([cells, coarse], 1).sum(1, keepdim=True)
        ones = cells + 1
        centres = (torch.cat([ones.cumsum(3), ones.cumsum(2)], 1).flatten(2) - 0.5) * 32
        boxes = torch.cat([centres, centres * 0 + 32], 1)
        if self.kind in ("yolo_raw", "yolo_p6"):
            return torch.cat([boxes, scores], 1)
        if self.kind.startswith("yolo_detr"):
            sampled = functional.grid_sample(cells, torch.zeros(1, 1, 1, 2), align_corners=False)[0]
            shares = ((boxes / (128 - boxes)).log() + 0 * sampled).transpose(1, 2).sigmoid()
            if self.kind == "yolo_detr_old":
                return torch.cat([shares, scores[:, :2].transpose(1, 2) * 0.999], 2)
            best, order = scores.flatten(1).topk(10)
            chosen = shares.gather(1, (order % 16)[..., None].expand(-1, -1, 4))
            return torch.cat([chosen, best[..., None], (order // 16)[..., None].float()], 2)
        best, order = scores.flatten(1).topk(10)
        chosen = centres[0].T[order[0] % 16][None]
        return torch.cat([chosen - 16, chosen + 16, best[..., None], (order // 16)[..., None].float()], 2)


def write_yolo(kind, path):
    free = {"images": {2: "height", 3: "width"}} if kind == "yolo_p6" else None
    options = {"input_names": ["images"], "dynamic_axes": free, "opset_version": 17, "dynamo": False}
    torch.onnx.export(RedFinder(kind), (torch.zeros(1, 3, 128, 128),), path, **options)
    if kind == "yolox":
        path.with_suffix(".names").write_text("\n".join(NAMES.values()))
    else:
        model, names = onnx.load(path), list(NAMES.values())[: 2 if kind == "yolo_detr_old" else 3]
        metadata = {"task": "detect", "names": str(dict(enumerate(names))), "imgsz": "[128, 128]"}
        onnx.helper.set_model_props(model, metadata | {"stride": "64" if kind == "yolo_p6" else "32"})
        onnx.save(model, path)
