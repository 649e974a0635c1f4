import torch

from crosslens_models.matchers.things.image_encoder import INT8_SCALE
from crosslens_models.matchers.things.scorer import SOFT, attend


def test_many_images_are_attended_to_as_each_is_alone():
    generator = torch.Generator().manual_seed(0)
    regions = torch.randint(-127, 128, (101, 1, 36, 16), generator=generator, dtype=torch.int8)
    vectors = torch.randn(1, 2, 3, 2, 16, generator=generator) / 10
    cosines, attended = attend(regions, vectors)
    for image, of_image in enumerate(regions[:, 0].float()):
        expected = vectors[0] @ of_image.T / INT8_SCALE
        torch.testing.assert_close(cosines[image], expected)
        under_attention = (SOFT * expected[..., 1, :]).softmax(-1) @ of_image
        torch.testing.assert_close(attended[image], under_attention, atol=0.01, rtol=0)
