// A distribution of waits in constant memory, to within an eighth of each value.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace bench {

class wait_histogram {
 public:
  void record(std::uint64_t nanoseconds) {
    const auto width = static_cast<std::size_t>(std::bit_width(nanoseconds));
    const std::size_t shift = std::max(width, kept_bits) - kept_bits;
    ++counts_[(shift << kept_bits) + static_cast<std::size_t>(nanoseconds >> shift)];
    ++total_;
    worst_ = std::max(worst_, nanoseconds);
  }

  void merge(const wait_histogram& other) {
    for (std::size_t bin = 0; bin < counts_.size(); ++bin) {
      counts_[bin] += other.counts_[bin];
    }
    total_ += other.total_;
    worst_ = std::max(worst_, other.worst_);
  }

  bool empty() const { return total_ == 0; }
  std::uint64_t count() const { return total_; }
  std::uint64_t worst() const { return worst_; }

  // The upper edge of the bin that holds the 99th percentile.
  std::uint64_t p99() const {
    std::size_t bin = 0;
    for (std::uint64_t seen = counts_[0]; seen < total_ - (total_ / 100);) {
      seen += counts_[++bin];
    }
    return upper_edge(bin);
  }

  // The mean of the waits beyond the 99th percentile. A thread that starves waits only once, so it
  // shows here and not in the percentile.
  double tail_mean() const {
    const std::uint64_t size = std::max<std::uint64_t>(total_ / 100, 1);
    double sum = 0;
    std::uint64_t left = size;
    for (std::size_t bin = counts_.size(); left != 0 && bin-- != 0;) {
      const std::uint64_t taken = std::min(left, counts_[bin]);
      sum += taken == 0 ? 0 : static_cast<double>(taken) * static_cast<double>(upper_edge(bin));
      left -= taken;
    }
    return sum / static_cast<double>(size);
  }

 private:
  std::uint64_t upper_edge(std::size_t bin) const {
    const std::uint64_t leading_bits = bin % (1U << kept_bits);
    return std::min(worst_, ((leading_bits + 1) << (bin >> kept_bits)) - 1);
  }

  static constexpr std::size_t kept_bits = 4;

  std::array<std::uint64_t, (64U << kept_bits)> counts_{};
  std::uint64_t total_ = 0;
  std::uint64_t worst_ = 0;
};

}  // namespace bench
