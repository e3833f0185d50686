// The main() of every doctest program.
//
// A case that this machine cannot run has the decorators
//   doctest::skip(condition) * doctest::description("needs ...")
// and is then named on a line that ./dev counts. A skip with no description marks a case that
// another build or another command line runs.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <ostream>

#include <doctest/doctest.h>

namespace {

class skip_listener : public doctest::IReporter {
 public:
  explicit skip_listener(const doctest::ContextOptions& options) : options_{&options} {}

  // doctest also calls this for the cases that a filter leaves out.
  void test_case_skipped(const doctest::TestCaseData& test) override {
    if (test.m_skip && !options_->no_skip && test.m_description != nullptr) {
      *options_->cout << "SKIPPED " << test.m_name << ": " << test.m_description << '\n';
    }
  }

  void report_query(const doctest::QueryData& /*query*/) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats& /*stats*/) override {}
  void test_case_start(const doctest::TestCaseData& /*test*/) override {}
  void test_case_reenter(const doctest::TestCaseData& /*test*/) override {}
  void test_case_end(const doctest::CurrentTestCaseStats& /*stats*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*exception*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*subcase*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*assertion*/) override {}
  void log_message(const doctest::MessageData& /*message*/) override {}

 private:
  const doctest::ContextOptions* options_;
};

REGISTER_LISTENER("skips", 0, skip_listener);

}  // namespace
