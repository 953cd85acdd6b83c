#!/bin/sh
# Writes the recordings beside it. Needs espeak-ng, and an ffmpeg with LAME.
cd "$(dirname "$0")" || exit 1
convert() { ffmpeg -v error -y -i "$@"; }
espeak-ng -v en-us -s 150 --stdout "What colour is the circle?" | convert - -ar 16000 question.wav
espeak-ng -v de -s 150 --stdout "Was ist auf diesem Bild zu sehen?" | convert - -ar 16000 german.wav
convert question.wav -ar 22050 question.flac
convert question.wav -ar 44100 -ac 2 -b:a 64k question.mp3
convert question.wav -ar 48000 -ac 2 -b:a 64k question.m4a
