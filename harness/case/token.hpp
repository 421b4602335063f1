// A token: a saved case as one shell word, wc1.PAYLOAD.CHECKSUM. The payload is the case file's
// JSON as CBOR in URL-safe base64, less the shapes that follow from the dimensions.
#pragma once

#include <string>
#include <string_view>

#include "harness/case/case_json.hpp"

namespace wavecheck {

std::string encode_token(const SavedCase& saved);

/// Whether `text` starts as a token of any version does.
bool looks_like_token(std::string_view text);

/// White space is ignored, since logs wrap lines. Throws UsageError for a damaged token.
SavedCase decode_token(std::string_view text);

}  // namespace wavecheck
