version: 1
size: {height: 48, width: 64}
color: rgb
normalize: {units: 0-1, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
resize: {fit: letterbox, interpolation: opencv-linear, pad_value: 114}
source: {format: nv12, size: {height: 240, width: 400}, matrix: bt601, range: limited}
