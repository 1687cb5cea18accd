#include "job.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

// An integer of a job is a number, or a string in decimal or hex.
static uint64_t number(const nlohmann::json &value) {
    return value.is_string() ? std::stoull(value.get<std::string>(), nullptr, 0) : value.get<uint64_t>();
}

Job::Job(const std::filesystem::path &folder) : name(std::filesystem::canonical(folder).filename().string()) {
    std::string path = (folder / "job.json").string();
    input.reset(mersey::checked(mersey_input_open_job, path.c_str(), nullptr));
    mersey_input_get_guest(input.get(), &guest);

    nlohmann::json job = nlohmann::json::parse(std::ifstream(path));
    is_ps5 = job.value("guest", "ps4") == "ps5";
    for (auto &region : job["memory"]) {
        size_t size = 0;
        const uint8_t *bytes = guest.map_memory(guest.user, number(region["address"]), &size);
        regions.push_back({region["name"], number(region["address"]), {bytes, size}});
    }
    std::ranges::sort(regions, {}, &Region::address);
    is_draw = job.contains("draw");
    if (!is_draw) {
        std::ranges::transform(job.at("dispatch"), groups, number);
        return;
    }
    auto &draw = job["draw"];
    for (auto key : {"indices", "samples", "layers", "viewports", "depth", "stencil"}) {
        if (draw.contains(key)) throw std::runtime_error(path + ": this example draws without `" + key + "`");
    }
    vertices = number(draw["vertices"]);
    instances = number(draw.value("instances", nlohmann::json(1)));
    width = number(draw["width"]);
    height = number(draw["height"]);
}
