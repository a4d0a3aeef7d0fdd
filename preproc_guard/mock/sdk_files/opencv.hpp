// Rockchip's demos come with OpenCV 3, whose headers still had names such as CV_BGR2RGB.
#include_next <opencv2/opencv.hpp>
#if CV_VERSION_MAJOR == 4 && defined(HAVE_OPENCV_IMGPROC) && defined(HAVE_OPENCV_VIDEOIO)
#include <opencv2/imgcodecs/legacy/constants_c.h>
#include <opencv2/imgproc/imgproc_c.h>
#include <opencv2/videoio/legacy/constants_c.h>
#endif
