"""The work of others inside Qt's libraries, of which its wheels say nothing.

Names, terms and holders are as Qt 6.12 states them, in its bills of materials and qt_attribution.json files, for the
modules and plug-ins that contents.py keeps. Compare them with the address below when either changes.
"""

ADDRESS = "https://doc.qt.io/qt-6.12/licenses-used-in-qt.html"
# By licence, each part with its holders. Where there is a choice, this is the one taken.
PARTS = {
    "AFL-2.1": {"D-Bus headers": "2002-2003 CodeFactory AB; 2004-2005 Red Hat, Inc."},
    "Apache-2.0": {
        "Apache Tika's MIME types": "2026 The Apache Software Foundation",
        "Emoji Segmenter": "2019 Google LLC",
    },
    "BSD-2-Clause": {
        "SHA-3's byte order header": "1998-2013 Brian Gladman",
        "SLJIT": "Zoltan Herczeg",
        "Smooth scaling": "2004-2005 Daniel M. Duley",
        "JavaScriptCore's macro assembler": "2003-2018 Apple Inc.; 2007 Justin Haygood; 2007-2009 Torch Mobile, Inc.; "
        "2009-2010 University of Szeged; 2009-2011 STMicroelectronics; 2010 MIPS Technologies, Inc.; 2010 Peter Varga; "
        "2010-2011 Research In Motion Limited; 2011 Google Inc.; 2013 Samsung Electronics; 2015 Cisco Systems, Inc.; "
        "2002-2009 Vivek Thampi",
    },
    "BSD-3-Clause": {
        "Adobe Glyph List For New Fonts": "2002-2015 Adobe Systems",
        "Cocoa platform plug-in and event dispatcher": "2007-2008 Apple, Inc.",
        "double-conversion": "2006-2012 the V8 project authors",
        "Easing equations": "2001 Robert Penner",
        "libpsl": "2014-2016 The Chromium Authors",
        "PCRE2": "1997-2007 University of Cambridge; 2007-2024 Philip Hazel; 2010-2024 Zoltan Herczeg",
        "SHA-384 and SHA-512": "2011 IETF Trust and the persons identified as authors of the code",
        "TLSF": "2006-2016 Matthew Conte",
    },
    "BSL-1.0": {"Boost, in FFmpeg": "2006 John Maddock; 2006 Xiaogang Zhang"},
    "FTL": {"FreeType and its rasteriser": "1996-2025 David Turner, Robert Wilhelm, Werner Lemberg and others"},
    "HPND": {
        "X server's regions": "1987-1988 Digital Equipment Corporation",
        "XSVG (which may also be sold)": "2002 USC/Information Sciences Institute",
        "Wayland's text input protocol, version 2": "2012-2013 Intel Corporation; 2015-2016 Jan Arne Petersen",
    },
    "IJG": {"libjpeg, in FFmpeg": "1991-2020 Thomas G. Lane, Guido Vollbeding"},
    "Imlib2": {"Smooth scaling": "Carsten Haitzler and various contributors; Willem Monsuwe"},
    "MIT": {
        "D3D12 and Vulkan Memory Allocators": "2017-2026 Advanced Micro Devices, Inc.",
        "forkfd": "2016 Intel Corporation; 2015 Klarälvdalens Datakonsult AB",
        "FreeType's BDF and PCF readers": "2000 Computing Research Labs, New Mexico State University; "
        "2000-2014 Francesco Zappa Nardelli; 1990-1998 The Open Group",
        "MD4C": "2016-2024 Martin Mitáš",
        "MiniEngine's mipmap generator": "2015 Microsoft",
        "OpenGL and Vulkan headers": "2013-2025 The Khronos Group Inc.",
        "Pixman": "2009 Nokia Corporation",
        "Signalsmith Stretch": "2022 Geraint Luff / Signalsmith Audio Ltd.",
        "TinyCBOR": "2015-2025 Intel Corporation",
        "Wayland's protocols": "2008-2013 Kristian Høgsberg; 2010-2013 Intel Corporation; 2012-2016 Collabora, Ltd.; "
        "2013 Rafael Antognolli; 2013 Jasper St. Pierre; 2014 Stephen Chandler Paul; 2015-2016 Jan Arne Petersen; "
        "2015-2018 Red Hat, Inc.; 2015-2018 Samsung Electronics Co., Ltd; 2018 Mike Blumenkrantz; 2018 Purism SPC; "
        "2018 Simon Ser; 2019 Ivan Molodetskikh; 2020 Aleix Pol Gonzalez; 2020-2023 Carlos Garnacho; "
        "2022 Kenny Levinsen",
        "WebGradients": "2017 itmeo",
        "xcb-xinput": "2001-2006 Bart Massey, Jamey Sharp and Josh Triplett; 2006 Peter Hutterer; 2013 Daniel Martin",
    },
    "MPL-2.0": {"The Public Suffix List": "its contributors, at https://github.com/publicsuffix/list"},
    "X11": {"X server's regions": "1987-1988 X Consortium"},
}
# PDFium holds these too, so their own notices are among pypdfium2's: each with the file that is its notice there.
SHARED = {
    "HarfBuzz": "harfbuzz.txt",
    "ICU, and Unicode's character database and CLDR": "icu.txt",
    "libjpeg-turbo": "libjpeg_turbo.md",
    "libpng": "libpng.txt",
    "LibTIFF": "libtiff.txt",
    "zlib": "zlib.txt",
}
OTHERS = """\
Qt's sRGB profile is copyright 2015 International Color Consortium, which lets it be copied, distributed, embedded and
sold without restriction. Its Wintab headers are copyright 1991-1998 LCS/Telegraphics. Its BLAKE2, Keccak, MD4, MD5,
SHA-1, SipHash, dr_wav and tl::expected are in the public domain, or under CC0 or the Unlicense."""
