// Runs Slang on each line of standard input, which holds its arguments with tabs between them. It answers
// with the diagnostics and a 0 byte. Slang takes half a second to start, so the tests start it once.
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include <slang.h>

int main() {
    SlangSession *session = spCreateSession();
    for (std::string line; std::getline(std::cin, line);) {
        std::vector<std::string> words;
        std::istringstream stream(line);
        for (std::string word; std::getline(stream, word, '\t');) words.push_back(word);
        std::vector<const char *> arguments;
        for (const std::string &word : words) arguments.push_back(word.c_str());

        SlangCompileRequest *request = spCreateCompileRequest(session);
        request->setCommandLineCompilerMode();
        if (SLANG_SUCCEEDED(request->processCommandLineArguments(arguments.data(), arguments.size()))) {
            request->compile();
        }
        std::cout << request->getDiagnosticOutput() << '\0' << std::flush;
        request->release();
    }
}
