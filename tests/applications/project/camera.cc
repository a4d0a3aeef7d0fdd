// A camera application with a thread for each NPU core, which never ends: camera MODEL OPTIONS SOURCE.
#include <fstream>
#include <future>
#include <opencv2/highgui.hpp>
#include <opencv2/imgproc.hpp>
#include <opencv2/videoio.hpp>

#include "im2d.hpp"
#include "rknn_api.h"

const int side = 320, cells = 40 * 40 + 20 * 20 + 10 * 10;
static std::string options;
static bool has(const char *option) { return options.find(option) != std::string::npos; }

static cv::Mat detect(rknn_context context, cv::Mat frame) {
    cv::Mat small, input(side, side, CV_8UC3);
    cv::resize(frame, small, input.size());
    imcvtcolor(wrapbuffer_virtualaddr(small.data, side, side, RK_FORMAT_BGR_888),
               wrapbuffer_virtualaddr(input.data, side, side, RK_FORMAT_RGB_888), RK_FORMAT_BGR_888,
               has("bgr") ? RK_FORMAT_BGR_888 : RK_FORMAT_RGB_888);
    rknn_input given = {0, input.data, side * side * 3, 0, RKNN_TENSOR_UINT8, RKNN_TENSOR_NHWC};
    rknn_output output = {1, 0, 0, nullptr, 0};
    rknn_inputs_set(context, 1, &given);
    rknn_run(context, nullptr);
    rknn_outputs_get(context, 1, &output, nullptr);
    const float *v = static_cast<float *>(output.buf);
    float across = has("unmapped") ? 1 : float(frame.cols) / side, down = has("unmapped") ? 1 : float(frame.rows) / side;
    for (int i = 0; i < cells; i++)
        for (int label = 0; label < 3; label++) {
            float score = v[(4 + label) * cells + i], width = v[2 * cells + i], height = v[3 * cells + i];
            if (score < 0.5f) continue;
            cv::Rect box((v[i] - width / 2) * across, (v[cells + i] - height / 2) * down, width * across, height * down);
            if (has("corners")) cv::rectangle(frame, box.tl(), box.br(), {0, 0, 255}, 2);
            else cv::rectangle(frame, box, {0, 0, 255}, 2); // DRAWS
            cv::putText(frame, cv::format("%d %.2f", label, score), box.tl(), cv::FONT_HERSHEY_PLAIN, 1, {0, 0, 0});
        }
    rknn_outputs_release(context, 1, &output);
    return frame;
}

int main(int, char **argv) {
    std::ifstream file(argv[1], std::ios::binary);
    std::vector<char> model{std::istreambuf_iterator<char>(file), {}};
    rknn_context contexts[3];
    if (rknn_init(contexts, model.data(), model.size(), 0, nullptr) < 0) return 2;
    for (int i = 1; i < 3; i++) rknn_dup_context(contexts, contexts + i), rknn_set_core_mask(contexts[i], rknn_core_mask(1 << i));
    options = argv[2];
    cv::VideoCapture camera = argv[3][1] ? cv::VideoCapture(argv[3]) : cv::VideoCapture(argv[3][0] - '0');
    cv::namedWindow("result");
    cv::createTrackbar("score", "result", nullptr, 100);
    cv::setTrackbarPos("score", "result", 25);
    if (cv::getTrackbarPos("score", "result") != 25) return 3;
    std::future<cv::Mat> running[3];
    for (int turn = 0; camera.isOpened() && cv::waitKey(1) != 'q'; turn = (turn + 1) % 3) {
        cv::Mat frame;
        if (running[turn].valid()) cv::imshow("result", running[turn].get());
        camera >> frame;
        if (frame.empty()) break;
        running[turn] = std::async(std::launch::async, detect, contexts[turn], frame);
    }
}
