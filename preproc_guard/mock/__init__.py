"""The mocks of Rockchip's libraries in `native/`: building them, and telling them of a model and a chip."""
