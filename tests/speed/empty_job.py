"""A Hydra app with gridwalk's config that does nothing."""

import gridwalk.conf.schema  # noqa: F401
import hydra

hydra.main("pkg://gridwalk.conf", "config", version_base="1.3")(lambda cfg: None)()
