header:
  version: 19
  includes:
    - yocto/kas/afterimage.yml

machine: raspberrypi4-64

local_conf_header:
  board: |
    AFTERIMAGE_BOARD = "cm4-host"
