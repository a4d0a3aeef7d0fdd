version: 1
size: {height: 48, width: 168}
color: rgb
resize: {fit: stretch, interpolation: opencv-nearest}
normalize: {units: 0-1}
