"""The steps of DiCoLo as its authors published them."""
