// Plays jobs as frames, with mersey and its Vulkan kit, and writes their results to a folder each.
// docs/embedding.md takes you through it.

#include <algorithm>
#include <iostream>
#include <list>
#include <utility>

#include "emulator.hpp"

int main(int argc, char **argv) try {
    std::vector<std::string> paths;
    bool validates = false, has_meshes = true;
    int scale = 1;
    for (int at = 1; at < argc; at++) {
        std::string word = argv[at];
        if (word == "--validate") validates = true;
        else if (word == "--no-mesh-shaders") has_meshes = false;
        else if (word == "--scale" && at + 1 < argc) scale = std::atoi(argv[++at]);
        else paths.push_back(word);
    }
    if (paths.size() < 3 || scale < 1 || scale > 8) {
        fail("usage: emulator [--validate] [--no-mesh-shaders] [--scale 1..8] CACHE_FILE OUTPUT_FOLDER JOB_FOLDER...");
    }
    std::list<Job> jobs(paths.begin() + 2, paths.end());
    bool is_ps5 = jobs.front().is_ps5;
    if (std::ranges::any_of(jobs, [&](const Job &job) { return job.is_ps5 != is_ps5; })) fail("the jobs are of two consoles");

    Device device(validates, has_meshes);
    Emulator emulator(device, paths[0], is_ps5, scale);
    Pipelines &pipelines = emulator.pipelines;
    auto report = [&](const char *when) {
        std::cout << when << ": compiled " << std::exchange(pipelines.compiled, 0) << " variants, built "
                  << std::exchange(pipelines.built, 0) << " pipelines\n";
    };
    report("at the start");
    // A job whose shaders are not ready is passed over, as a draw would be, and comes round again.
    while (!jobs.empty()) {
        jobs.remove_if([&](const Job &job) {
            pipelines.collect(false);
            return emulator.play(job, std::filesystem::path(paths[1]) / job.name);
        });
        pipelines.collect(true);
    }
    report("while playing");
} catch (const std::exception &error) {
    fail(error.what());
}
