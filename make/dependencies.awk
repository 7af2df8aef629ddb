# Reads Fortran sources and prints, for make, which objects each object needs first.
function object(path) { return "$(BUILD)/obj/" path ".o" }

{ line = tolower($0); sub(/!.*/, "", line); gsub(/[,():]/, " ", line); count = split(line, word, " ") }
word[1] == "module" && count == 2 { home[word[2]] = FILENAME }
word[1] == "submodule" || word[1] == "use" { users[++uses] = FILENAME; used[uses] = word[2] }

END {
    for (i = 1; i <= uses; i++)
        if (used[i] in home && home[used[i]] != users[i])
            print object(users[i]) ": " object(home[used[i]])
}
