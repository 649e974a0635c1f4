"""The frozen, pretrained networks that the bundles build on."""
