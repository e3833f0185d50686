// Scoped lockers, and the proofs through which the compiler checks their order.
#pragma once

#include <objmon/lockers/guarded.hpp>
#include <objmon/lockers/multi.hpp>
#include <objmon/lockers/order_hints.hpp>
#include <objmon/lockers/proof.hpp>
#include <objmon/lockers/range.hpp>
#include <objmon/lockers/ranked.hpp>
#include <objmon/lockers/releasable.hpp>
#include <objmon/lockers/runtime.hpp>
#include <objmon/lockers/scoped.hpp>
#include <objmon/lockers/shared.hpp>
#include <objmon/lockers/unlocker.hpp>
#include <objmon/lockers/when.hpp>
