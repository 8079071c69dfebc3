"""`images.py FOLDER COUNT` makes JPEGs that are as hard to decode as photographs on the web.

`images.py FOLDER` counts the shards' samples that decode, fit 256 pixels and have a caption.
Both run in img2dataset's environment, which has the libraries.
"""

import io
import random
import sys
import tarfile
from pathlib import Path

from PIL import Image

SIZES = [(500, 375), (375, 500), (640, 480), (300, 300), (800, 533), (1024, 768), (220, 220)]
DISTINCT = 200


def photograph(dice: random.Random) -> bytes:
    """Noise at three scales, which takes about as many bits a pixel as a photograph does."""
    width, height = size = dice.choice(SIZES)
    image = Image.new("RGB", size)
    for scale, weight in ((64, 1.0), (8, 0.35), (2, 0.15)):
        small = (width // scale + 1, height // scale + 1)
        noise = Image.frombytes("RGB", small, dice.randbytes(3 * small[0] * small[1]))
        image = Image.blend(image, noise.resize(size, Image.Resampling.BICUBIC), weight)
    out = io.BytesIO()
    image.save(out, "JPEG", quality=85)
    return out.getvalue()


def make(folder: Path, count: int) -> None:
    dice = random.Random(1)
    for number in range(count):
        file = folder / f"{number}.jpg"
        if number < DISTINCT:
            file.write_bytes(photograph(dice))
        else:
            file.hardlink_to(folder / f"{number % DISTINCT}.jpg")


def count_samples(folder: Path) -> int:
    samples = 0
    for shard in folder.glob("*.tar"):
        with tarfile.open(shard) as tar:
            names = set(tar.getnames())
            for member in tar:
                if member.name.endswith(".jpg") and (file := tar.extractfile(member)):
                    fits = max(Image.open(file).convert("RGB").size) <= 256
                    samples += fits and member.name.replace(".jpg", ".txt") in names
    return samples


if __name__ == "__main__":
    if len(sys.argv) == 3:
        make(Path(sys.argv[1]), int(sys.argv[2]))
    else:
        print(count_samples(Path(sys.argv[1])))
