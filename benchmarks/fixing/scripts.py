"""Faulty deployments in many styles. The line of each fault ends in a mark, which is taken off before use."""

import random
import re
from dataclasses import dataclass
from textwrap import dedent, indent

IMAGENET = ([123.675, 116.28, 103.53], [58.395, 57.12, 57.375])
# By preset: the side, and the NPU's constants.
PRESETS = {
    "yolov8": (640, ([0, 0, 0], [255, 255, 255])),
    "vit": (224, ([127.5] * 3, [127.5] * 3)),
    "imagenet": (224, IMAGENET),
}
FAULTS = {
    "yolov8": ("channel-order", "padding", "interpolation", "geometry", "normalization", "layout"),
    "vit": ("channel-order", "interpolation", "normalization", "layout", "dtype", "orientation"),
    "imagenet": ("channel-order", "interpolation", "geometry", "normalization", "layout"),
}
_MARK = re.compile(r"  #!([\w-]+)")


@dataclass(frozen=True)
class Project:
    preset: str
    files: dict[str, bytes]
    lines: dict[str, set[str]]
    """By family of findings: the places that count as its cause."""
    style: str


class _Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.preset = self.random.choice(["yolov8", "yolov8", "vit", "imagenet"])
        self.side, self.constants = PRESETS[self.preset]
        self.faults = self.random.sample(FAULTS[self.preset], self.random.choice([1, 1, 2, 3]))
        self.style = self.random.choice(["flat", "function", "class", "module", "thread"])
        self.settings: dict[str, str] = {}
        """Constants that are written apart from their use."""
        self.parameters: dict[str, tuple[str, bool]] = {}
        """With whether the caller passes each."""
        self.scales = "normalization" in self.faults and self.random.random() < 0.5

    def pick(self, *choices: str) -> str:
        return dedent(self.random.choice(choices)).strip("\n")

    def constant(self, name: str, value: str, mark: str) -> tuple[str, str]:
        """The code that reads it, and the mark for that line."""
        place = self.random.choice(["inline", "setting"] + ["default", "argument"] * (self.style != "flat"))
        if place == "inline":
            return value, mark
        if place == "setting":
            self.settings[name] = value + mark
            return {"class": f"self.{name}", "module": f"settings.{name.upper()}"}.get(
                self.style, name.upper()
            ), ""
        self.parameters[name] = value + mark, place == "argument"
        return name, ""

    def mark(self, family: str) -> str:
        return f"  #!{family}" * (family in self.faults)

    def colours(self) -> str:
        swap = self.pick(
            "img = cv2.cvtColor(img, cv2.COLOR_BGR2RGB)",
            "img = img[:, :, ::-1].copy()",
            "img = img[..., [2, 1, 0]].copy()",
        )
        if "channel-order" not in self.faults:
            return swap
        # Either swap of two may be called the fault.
        return self.pick(
            "", f"{swap}  #!channel-order\nimg = cv2.cvtColor(img, cv2.COLOR_RGB2BGR)  #!channel-order"
        )

    def resize(self, size: str) -> str:
        mark = self.mark("interpolation")
        geometry = self.mark("geometry")
        if self.preset != "yolov8" and not (mark and self.random.random() < 0.5):
            flag, own = self.constant("resample", "Image.NEAREST" if mark else "Image.BILINEAR", mark)
            return f"img = np.asarray(Image.fromarray(img).resize({size}, {flag})){own}{geometry}"
        if self.preset != "yolov8" or not mark:
            return f"img = cv2.resize(img, {size}){mark}{geometry}"
        flag, own = self.constant(
            "interpolation", self.pick("cv2.INTER_NEAREST", "cv2.INTER_AREA", "cv2.INTER_CUBIC"), mark
        )
        return f"img = cv2.resize(img, {size}, interpolation={flag}){own}{geometry}"

    def geometry(self) -> str:
        side = self.side
        if "geometry" in self.faults or self.preset == "vit":
            return self.resize(f"({side}, {side})")
        if self.preset == "imagenet":
            sizes = "h, w = img.shape[:2]\nnw, nh = int(256 * w / min(w, h)), int(256 * h / min(w, h))"
            crop = (
                "x0, y0 = round((nw - 224) / 2), round((nh - 224) / 2)\nimg "
                "= img[y0 : y0 + 224, x0 : x0 + 224]"
            )
            return f"{sizes}\n{self.resize('(nw, nh)')}\n{crop}"
        sizes = "h, w = img.shape[:2]\nr = min(640 / h, 640 / w)\nnw, nh = round(w * r), round(h * r)"
        return (
            f"{sizes}\ntop, left = (640 - nh) // 2, (640 - nw) // 2\n{self.resize('(nw, nh)')}\n{self.pad()}"
        )

    def pad(self) -> str:
        mark, grey = self.mark("padding"), self.pick("0", "128", "255") if "padding" in self.faults else "114"
        paste = "canvas[top : top + nh, left : left + nw] = img\nimg = canvas"
        border = (
            "img = cv2.copyMakeBorder(img, top, 640 - nh - top, left, 640 - nw - left, cv2.BORDER_CONSTANT"
        )
        form = self.random.randrange(5 if mark else 3)
        if form > 2:
            return (f"canvas = np.zeros((640, 640, 3), dtype=np.uint8){mark}\n{paste}", f"{border}){mark}")[
                form - 3
            ]
        value, own = self.constant("pad", f"({grey}, {grey}, {grey})" if form == 0 else grey, mark)
        return (
            f"{border}, value={value}){own}",
            f"canvas = np.full((640, 640, 3), {value}, np.uint8){own}\n{paste}",
            (
                "img = np.pad(img, ((top, 640 - nh - top), (left, 640 - nw - "
                f"left), (0, 0)), constant_values={value}){own}"
            ),
        )[form]

    def steps(self) -> str:
        lines = [self.colours(), self.geometry()][:: self.random.choice([1, -1])]
        if "orientation" in self.faults:
            lines.append(self.pick("img = cv2.flip(img, 1)", "img = img[::-1]") + self.mark("orientation"))
        if self.scales:
            lines.append(
                self.pick("img = img.astype(np.float32) / 255.0", "img = img.astype(np.float32)\nimg /= 255")
                + "  #!normalization"
            )
        if "dtype" in self.faults:
            lines.append(self.pick("img = img.astype(np.float64)") + self.mark("dtype"))
        if "layout" in self.faults:
            lines.append(
                self.pick("img = img.transpose(2, 0, 1)", "img = np.transpose(img, (2, 0, 1))")
                + self.mark("layout")
            )
        return "\n".join(filter(None, [*lines, self.pick("img = np.expand_dims(img, 0)", "img = img[None]")]))

    def results(self) -> str:
        if self.preset != "yolov8":
            return "print(int(outputs[0].argmax()))"
        start = """
            rows = outputs[0][0].T
            rows = rows[rows[:, 4:].max(axis=1) > 0.5]
            boxes = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2])
            height, width = frame.shape[:2]"""
        draw = (
            "for x1, y1, x2, y2 in boxes.astype(int).tolist():\n    cv2.rectangle(frame, "
            "(x1, y1), (x2, y2), (0, 0, 255), 2)"
        )
        if "geometry" in self.faults:
            back = self.pick(
                f"boxes = boxes * [width / 640, height / 640, width / 640, height / 640]\n{draw}",
                f"boxes[:, [0, 2]] *= width / 640\nboxes[:, [1, 3]] *= height / 640\n{draw}",
                """
                sx, sy = width / 640, height / 640
                for x1, y1, x2, y2 in boxes:
                    corners = (int(x1 * sx), int(y1 * sy)), (int(x2 * sx), int(y2 * sy))
                    cv2.rectangle(frame, *corners, (0, 0, 255), 2)""",
                """
                for cx, cy, bw, bh in rows[:, :4]:
                    x, y = int((cx - bw / 2) / 640 * width), int((cy - bh / 2) / 640 * height)
                    end = x + int(bw / 640 * width), y + int(bh / 640 * height)
                    cv2.rectangle(frame, (x, y), end, (0, 0, 255), 2)""",
            )
        else:
            back = (
                "gain = min(640 / height, 640 / width)\nspare = [(640 - round(width * "
                "gain)) // 2, (640 - round(height * gain)) // 2]"
            )
            back += f"\nboxes = (boxes - spare * 2) / gain\n{draw}"
        return f"{dedent(start).strip()}\n{back}\ncv2.imwrite('result.png', frame)"

    def conversion(self) -> str:
        mean, std = self.constants
        mark = "" if self.scales else self.mark("normalization")
        if mark:
            mean, std = self.random.choice(
                [([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]), ([104, 117, 123], [1, 1, 1])]
            )
        config = self.pick(
            f"rknn.config(mean_values=[{mean}], std_values=[{std}], target_platform='rk3588'){mark}",
            (
                f"MEAN = {mean}{mark}\nSTD = {std}{mark}\nrknn.config(\n    "
                "mean_values=[MEAN],\n    std_values=[STD],\n)"
            ),
            (
                "options = "
                f"{{\n    'mean_values': [{mean}],{mark}\n    'std_values': [{std}],{mark}\n}}"
                "\nrknn.config(**options)"
            ),
        )
        rest = (
            "rknn.load_onnx('model.onnx')\nrknn.build(do_quantization=False)\nrknn.export_rknn('model.rknn')"
        )
        return f"from rknn.api import RKNN\n\nrknn = RKNN()\n{config}\n{rest}\n"

    def files(self) -> dict[str, str]:
        steps, results, style = self.steps(), self.results(), self.style
        imports = "import cv2\nimport numpy as np\n" + "from PIL import Image\n" * (
            "Image." in steps + str(self.settings) + str(self.parameters)
        )
        head = f'"""\u63a8\u7406"""\n{imports}from rknnlite.api import RKNNLite\n\n'
        head += "GREY = 114  # as in training\n"
        start = "npu = RKNNLite()\nnpu.load_rknn('model.rknn')\nnpu.init_runtime()\n"
        read = "frame = cv2.imread('photo.png')" + self.mark("channel-order") * (
            "#!channel-order" not in steps
        )
        settings = "".join(f"{name.upper()} = {value}\n" for name, value in self.settings.items())

        def listed(first: str, values: dict[str, str]) -> str:
            rows = (
                f"    {name}={value.partition('  #')[0]},{''.join(value.partition('  #')[1:])}\n"
                for name, value in values.items()
            )
            return f"(\n    {first},\n{''.join(rows)})" if values else f"({first})"

        defaults = {
            name: "None" if is_passed else value for name, (value, is_passed) in self.parameters.items()
        }
        passed = listed(
            "frame", {name: value for name, (value, is_passed) in self.parameters.items() if is_passed}
        )
        function = (
            f"def prepare{listed('self, img' if style == 'class' else 'img', defaults)}:\n"
            f"{indent(steps, '    ')}\n "
            "   return img\n"
        )
        infer = (
            f"blob = {'self.' * (style == 'class')}prepare{passed}\noutputs "
            f"= npu.inference(inputs=[blob])\n{results}\n"
        )
        if style == "flat":
            return {
                "infer.py": (
                    f"{head}{settings}{start}{read}\nimg = frame\n{steps}\noutputs "
                    f"= npu.inference(inputs=[img])\n{results}\n"
                )
            }
        if style == "class":
            fields = (
                "".join(f"        self.{name} = {value}\n" for name, value in self.settings.items())
                or "        pass\n"
            )
            body = (
                f"    def __init__(self):\n{fields}\n{indent(function, '    ')}\n    "
                f"def run(self, frame):\n{indent(infer, ' ' * 8)}"
            )
            return {"infer.py": f"{head}{start}\n\nclass Model:\n{body}\n\n{read}\nModel().run(frame)\n"}
        if style == "module":
            main = f"{head}from helpers import prepare\nimport settings\n\n{start}{read}\n{infer}"
            return {
                "infer.py": main,
                "helpers.py": f"{imports}\nimport settings\n\n\n{function}",
                "settings.py": f"{imports}\n{settings}",
            }
        call = (
            "run(frame)"
            if style == "function"
            else "with ThreadPoolExecutor(2) as pool:\n    pool.submit(run, frame).result()"
        )
        main = (
            f"def run(frame):\n{indent(infer, '    ')}\n\nif __name__ == "
            f"'__main__':\n{indent(f'{read}{chr(10)}{call}', '    ')}\n"
        )
        head = head.replace(
            "import cv2", "from concurrent.futures import ThreadPoolExecutor\nimport cv2", style == "thread"
        )
        return {"infer.py": f"{head}{settings}{start}\n\n{function}\n\n{main}"}


def generate(seed: int) -> Project:
    writer = _Writer(seed)
    texts, lines = {**writer.files(), "convert.py": writer.conversion()}, dict[str, set[str]]()
    newline, encoding = writer.random.choice(
        [("\n", "utf-8"), ("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "gbk")]
    )
    files = {}
    for name, text in texts.items():
        text = "# coding: gbk\n" * (encoding == "gbk") + text
        for number, line in enumerate(text.split("\n"), 1):
            for family in _MARK.findall(line):
                lines.setdefault(family, set()).add(f"{name}:{number}")
        files[name] = _MARK.sub("", text).replace("\n", newline).encode(encoding)
    return Project(writer.preset, files, lines, writer.style)
