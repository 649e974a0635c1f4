import struct

import pytest
from PIL import Image, ImageCms

from crosslens.media.pixels import profile_to_srgb

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
GREY = Image.new("RGB", (4, 4), (128, 128, 128))


@pytest.mark.parametrize("profile", [SRGB, b"junk" * 50, b"", (1, 2), None])
def test_a_picture_in_srgb_or_with_no_usable_profile_is_not_converted(profile):
    assert profile_to_srgb(GREY, profile) is GREY


def test_a_profile_that_only_has_the_name_of_srgb_is_applied():
    lighter = SRGB.replace(*(struct.pack(">i", round(65536 * gamma)) for gamma in (2.4, 2.3)))
    assert profile_to_srgb(GREY, lighter).getpixel((0, 0)) == (132, 132, 132)
