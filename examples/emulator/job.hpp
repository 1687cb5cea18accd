// A job, which stands for the guest at one draw or dispatch.

#pragma once

#include <filesystem>
#include <mersey.hpp>
#include <span>

struct Region {
    std::string name;
    uint64_t address;
    std::span<const uint8_t> bytes;
};

struct Job {
    std::string name;
    bool is_ps5 = false;
    mersey::Input input;
    mersey_guest guest = mersey::sized<mersey_guest>();
    // In order of their addresses.
    std::vector<Region> regions;
    // What a game would put in its command packet.
    bool is_draw = false;
    uint32_t groups[3]{}, vertices = 0, instances = 0, width = 0, height = 0;

    explicit Job(const std::filesystem::path &folder);
};
