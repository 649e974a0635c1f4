# The last step of both images: Crosslens, a user that isn't root, its folders, and the health check.
set -eu
pip install --no-deps /src
useradd --uid 1000 --create-home crosslens
# Open to all, so that CROSSLENS_USER can be whoever may read the photos.
install -d -m 1777 -o crosslens /data /models
install -m 755 /src/docker/ready.py /usr/local/bin/crosslens-ready
rm -rf /src
