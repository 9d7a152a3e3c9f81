#!/bin/sh
# embed.sh FOLDER: prints a C file that holds every file under FOLDER, as the array
# embedded_<FOLDER, with _ for />. See render/base/embedded.h.
set -eu
folder=$1
symbol=embedded_$(echo "$folder" | tr -c 'A-Za-z0-9\n' _)
names=$(cd "$folder" && find . -type f | sed 's|^\./||' | LC_ALL=C sort)

echo '#include "render/base/embedded.h"'
index=0
for name in $names; do
    echo "static const unsigned char file_${index}[] = {"
    od -An -v -tu1 "$folder/$name" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
    index=$((index + 1))
done

echo "const struct embedded_file ${symbol}[] = {"
index=0
for name in $names; do
    echo "    {\"$name\", (const char *)file_$index, sizeof file_$index - 1},"
    index=$((index + 1))
done
echo '    {0, 0, 0}};'
